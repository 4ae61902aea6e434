-- Pages that were analysed and have nothing on them.
SELECT uri, page
FROM pages
WHERE status = 'done' AND region_count = 0 AND word_count = 0 AND collection = coalesce($collection::VARCHAR, collection)
ORDER BY uri, page
