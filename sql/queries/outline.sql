-- The titles (level 1) and section headings (level 2) of a document, named by its uri or file name; or of all.
SELECT uri, page, region, CASE role WHEN 'title' THEN 1 ELSE 2 END AS level, text AS heading
FROM regions
WHERE role IN ('title', 'section_header')
  AND ($uri::VARCHAR IS NULL OR uri = $uri::VARCHAR OR ends_with(uri, '/' || $uri::VARCHAR))
ORDER BY uri, page, reading_order
