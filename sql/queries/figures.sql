-- Pictures and tables with their captions, optionally only those whose caption holds some text.
WITH figures AS (
    SELECT uri, page, region_labels, region_boxes, region_texts, edges,
           unnest(list_filter(range(region_count), lambda r: roles[r + 1] IN ('picture', 'table'))) AS region
    FROM (SELECT *, coalesce(region_roles, region_labels) AS roles FROM stored.shown)
    WHERE collection = coalesce($collection::VARCHAR, collection)
), captioned AS (
    SELECT uri, page, region::INTEGER AS region, region_labels[region + 1] AS label,
           nullif(array_to_string([region_texts[source + 1] FOR source IN list_sort(
               [edge.source FOR edge IN edges IF edge.kind = 'caption_of' AND edge.target = region])], ' '), '') AS caption,
           unnest(region_boxes[region + 1])
    FROM figures
)
FROM captioned
WHERE $text::VARCHAR IS NULL OR contains(lower(caption), lower($text::VARCHAR))
ORDER BY uri, page, region
