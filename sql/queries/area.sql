-- How much of the page area is picture and how much table, by collection, or by a catalogue column (by=year).
WITH measured AS (
    SELECT uri, page, count(*) FILTER (role = 'picture') AS pictures, count(*) FILTER (role = 'table') AS tables,
           least(1, coalesce(sum((x1 - x0) * (y1 - y0)) FILTER (role = 'picture'), 0)) AS picture_area,
           least(1, coalesce(sum((x1 - x0) * (y1 - y0)) FILTER (role = 'table'), 0)) AS table_area
    FROM regions
    WHERE role IN ('picture', 'table')
    GROUP BY uri, page
), grouped AS (
    SELECT uri, CASE WHEN $by::VARCHAR IS NULL THEN collection
                     ELSE list_filter(map_entries(metadata), lambda entry: lower(entry.key) = lower($by::VARCHAR))[1].value
                END AS "group"
    FROM documents
    WHERE collection = coalesce($collection::VARCHAR, collection)
)
SELECT "group", count(*) AS pages,
       coalesce(sum(pictures), 0)::BIGINT AS pictures, round(100 * avg(coalesce(picture_area, 0)), 2) AS picture_percent,
       coalesce(sum(tables), 0)::BIGINT AS tables, round(100 * avg(coalesce(table_area, 0)), 2) AS table_percent
FROM pages JOIN grouped USING (uri) LEFT JOIN measured USING (uri, page)
WHERE status = 'done'
GROUP BY "group"
ORDER BY "group"
