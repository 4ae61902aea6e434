-- The views of a lake, over its three tables: stored.documents, stored.pages and stored.runs.
-- Each view unnests one short list and indexes the others, so DuckDB reads only the columns that a query names.

CREATE VIEW documents AS
SELECT uri, collection, sha256, bytes, page_count, status, error, metadata, ingested_at, run_id,
       failed_pages, damage, missing_since, recipe
FROM stored.documents
WHERE forgotten_at IS NULL;

CREATE VIEW runs AS FROM stored.runs;

-- Every page that a document points to, with its lists. Exports read this, a page at a time.
CREATE VIEW stored.shown AS
SELECT d.uri, d.collection, p.*
FROM stored.pages p JOIN stored.documents d ON p.sha256 = d.sha256 AND p.recipe = d.recipe;

CREATE VIEW pages AS
SELECT uri, page, status, error, width, height, unit, text_origin, model, orientation, skew,
       region_count, word_count, collection, run_id, analysed_at, scan_width, scan_height
FROM stored.shown;

CREATE VIEW regions AS
SELECT uri, page, (i - 1)::INTEGER AS region, label, region_scores[i] AS score,
       region_boxes[i].x0 AS x0, region_boxes[i].y0 AS y0, region_boxes[i].x1 AS x1, region_boxes[i].y1 AS y1,
       region_polygons[i] AS polygon, (i - 1)::INTEGER AS reading_order, region_texts[i] AS text,
       coalesce(region_roles[i], label) AS role
FROM (SELECT *, unnest(region_labels) AS label, generate_subscripts(region_labels, 1) AS i FROM stored.shown);

CREATE VIEW lines AS
SELECT uri, page, (i - 1)::INTEGER AS line, region,
       line_boxes[i].x0 AS x0, line_boxes[i].y0 AS y0, line_boxes[i].x1 AS x1, line_boxes[i].y1 AS y1,
       line_texts[i] AS text
FROM (SELECT *, unnest(line_regions) AS region, generate_subscripts(line_regions, 1) AS i FROM stored.shown);

CREATE VIEW words AS
SELECT uri, page, (i - 1)::INTEGER AS word, line, line_regions[line + 1] AS region,
       word_boxes[i].x0 AS x0, word_boxes[i].y0 AS y0, word_boxes[i].x1 AS x1, word_boxes[i].y1 AS y1,
       word_texts[i] AS text, word_scores[i] AS score
FROM (SELECT *, unnest(word_lines) AS line, generate_subscripts(word_lines, 1) AS i FROM stored.shown);

CREATE VIEW fields AS
SELECT uri, page, f.key AS key, f.value AS value,
       f.key_box.x0 AS key_x0, f.key_box.y0 AS key_y0, f.key_box.x1 AS key_x1, f.key_box.y1 AS key_y1,
       f.value_box.x0 AS value_x0, f.value_box.y0 AS value_y0, f.value_box.x1 AS value_x1, f.value_box.y1 AS value_y1,
       f.score AS score, f.heading AS heading, f.widget AS widget
FROM (SELECT uri, page, unnest(fields) AS f FROM stored.shown);

-- Pages are analysed apart, so the edges between them are worked out here, from what lies at each page's two ends.
-- Positions count from 1, as SQL's lists do.
CREATE VIEW stored.page_ends AS
WITH kinds AS (
    SELECT uri, page, region_open_starts, region_open_ends,
           range(1, len(roles) + 1) AS positions,
           list_filter(positions, lambda i: roles[i] IN ('text', 'list_item')) AS prose,
           list_filter(positions, lambda i: roles[i] IN ('title', 'section_header')) AS headings,
           list_filter(positions, lambda i: roles[i] NOT IN ('page_header', 'page_footer', 'stamp')) AS body
    FROM (SELECT *, coalesce(region_roles, region_labels) AS roles FROM stored.shown)
    WHERE region_count > 0
)
SELECT uri, page, len(positions) AS last_region, prose[1] AS first_prose, prose[-1] AS last_prose,
       region_open_starts[prose[1]] AS open_start, region_open_ends[prose[-1]] AS open_end,
       headings[-1] AS last_heading,
       list_filter(body, lambda i: i < coalesce(headings[1], len(positions) + 1)) AS before_heading
FROM kinds;

CREATE VIEW stored.edges_between_pages AS
WITH neighbours AS (
    SELECT *,
           lead(page) OVER document AS next_page,
           lead(first_prose) OVER document AS next_prose,
           lead(open_start) OVER document AS next_open_start,
           max(CASE WHEN last_heading IS NOT NULL THEN {'page': page, 'position': last_heading} END)
               OVER (document ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS heading
    FROM stored.page_ends
    WINDOW document AS (PARTITION BY uri ORDER BY page)
), links AS (
    SELECT uri, page, unnest(list_concat(
        CASE WHEN next_page IS NOT NULL THEN
            [{'source': last_region, 'page': next_page, 'target': 1::BIGINT, 'kind': 'next', 'score': 1::FLOAT}]
        END,
        CASE WHEN next_page = page + 1 AND open_end > 0.5 AND next_open_start > 0.5 THEN
            [{'source': last_prose, 'page': next_page, 'target': next_prose, 'kind': 'continues',
              'score': least(open_end, next_open_start)}]
        END,
        CASE WHEN heading IS NOT NULL THEN
            list_transform(before_heading, lambda i:
                {'source': i, 'page': heading.page, 'target': heading.position, 'kind': 'in_section', 'score': 1::FLOAT})
        END
    )) AS link
    FROM neighbours
)
SELECT uri, page, (link.source - 1)::INTEGER AS source, link.page AS target_page,
       (link.target - 1)::INTEGER AS target, link.kind AS kind, link.score AS score
FROM links;

CREATE VIEW edges AS
SELECT uri, page, edge.source AS source, page AS target_page, edge.target AS target, edge.kind AS kind, edge.score AS score
FROM (SELECT uri, page, unnest(edges) AS edge FROM stored.shown)
UNION ALL
FROM stored.edges_between_pages;
