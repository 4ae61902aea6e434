-- Each label's share of a run's regions, beside its share in the collection's run before; greatest changes first.
WITH counted AS (
    SELECT run_id, label, count(*) AS regions
    FROM (SELECT run_id, unnest(region_labels) AS label FROM stored.pages)
    GROUP BY run_id, label
), shares AS (
    -- Every label for every run, so that one which vanishes shows as a fall to 0.
    SELECT collection, run_id, started_at, label, coalesce(counted.regions, 0) AS regions,
           100 * coalesce(counted.regions, 0) / sum(counted.regions) OVER (PARTITION BY run_id) AS share
    FROM runs
    CROSS JOIN (SELECT DISTINCT label FROM counted)
    LEFT JOIN counted USING (run_id, label)
    WHERE run_id IN (SELECT run_id FROM counted) AND collection = coalesce($collection::VARCHAR, collection)
)
SELECT collection, run_id, started_at, label, regions, round(share, 2) AS percent,
       round(lag(share) OVER earlier, 2) AS percent_before, round(share - lag(share) OVER earlier, 2) AS change
FROM shares
WINDOW earlier AS (PARTITION BY collection, label ORDER BY started_at, run_id)
QUALIFY regions > 0 OR percent_before > 0
ORDER BY started_at DESC, run_id, abs(change) DESC, label
