-- The number of columns that most of each page's running text is set in.
WITH upright AS (
    SELECT uri, page,
           [CASE WHEN orientation % 180 = 0 THEN region_boxes[r]
                 ELSE {'x0': region_boxes[r].y0, 'y0': region_boxes[r].x0, 'x1': region_boxes[r].y1, 'y1': region_boxes[r].x1}
            END FOR r IN range(1, region_count + 1) IF roles[r] IN ('text', 'list_item')] AS boxes
    FROM (SELECT *, coalesce(region_roles, region_labels) AS roles FROM stored.shown)
    WHERE status = 'done' AND collection = coalesce($collection::VARCHAR, collection)
), levels AS (
    -- Rule 50 lines across the page. Each counts the paragraphs that it cuts, and weighs as much as they are wide.
    SELECT uri, page, list_filter(list_transform(range(50), lambda step:
               [box.x1 - box.x0 FOR box IN boxes IF box.y0 <= (step + 0.5) / 50 AND (step + 0.5) / 50 < box.y1]),
               lambda widths: len(widths) > 0) AS cuts, len(boxes) > 0 AS has_text
    FROM upright
)
SELECT uri, page, coalesce(list_max(list_transform(list_distinct([len(cut) FOR cut IN cuts]), lambda n:
           {'weight': list_sum([list_sum(cut) FOR cut IN cuts IF len(cut) = n]), 'n': n})).n, has_text::INTEGER) AS columns
FROM levels
ORDER BY uri, page
