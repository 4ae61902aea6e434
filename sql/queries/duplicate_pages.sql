-- Pages that repeat another: by their text; with little text, by the very same regions; or as a copy of its file.
WITH prints AS (
    -- A few words, or one picture that fills the page, are alike on too many different pages.
    SELECT uri, page, CASE WHEN word_count >= 20 THEN 'text' WHEN region_count >= 3 THEN 'regions' ELSE 'file' END AS same,
           md5_number(CASE same WHEN 'text' THEN array_to_string(region_texts, ' ')
                                WHEN 'regions' THEN (region_labels, region_scores, region_boxes, region_texts)::VARCHAR
                                ELSE sha256 || page END) AS print
    FROM stored.shown
    WHERE region_count > 0 AND collection = coalesce($collection::VARCHAR, collection)
)
SELECT uri, page, first(uri) OVER alike AS repeats_uri, first(page) OVER alike AS repeats_page, same
FROM prints
WINDOW alike AS (PARTITION BY same, print ORDER BY uri, page)
QUALIFY row_number() OVER alike > 1
ORDER BY repeats_uri, repeats_page, uri, page
