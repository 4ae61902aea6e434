-- Failures by cause, commonest first. File names and numbers are taken out of the messages, so that alike ones meet.
WITH failed AS (
    SELECT uri, collection, error, NULL AS page FROM documents WHERE error IS NOT NULL AND coalesce(failed_pages, 0) = 0
    UNION ALL
    SELECT uri, collection, error, page FROM pages WHERE status = 'failed'
), unnamed AS (
    SELECT uri, page, replace(replace(error, uri, 'FILE'), parse_filename(uri, 'forward_slash'), 'FILE') AS message
    FROM failed
    WHERE collection = coalesce($collection::VARCHAR, collection)
)
SELECT regexp_replace(regexp_replace(message, '\S+\.(pdf|tiff?|jp2|j2k|jp[xf]|jpe?g|png|webp)\b', 'FILE', 'gi'),
                      '\b[0-9a-f]{16,}\b|\b[0-9]+(?:[,.][0-9]+)*\b', 'N', 'g') AS cause,
       count(DISTINCT uri) AS documents, count(page) AS pages, min(uri) AS example
FROM unnamed
GROUP BY cause
ORDER BY documents DESC, pages DESC, cause
