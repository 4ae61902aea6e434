-- Work done by night. A night runs from noon to noon, in UTC unless timezone names another (Asia/Dhaka).
SELECT (timezone(coalesce($timezone::VARCHAR, 'UTC'), started_at) - INTERVAL 12 HOURS)::DATE AS night,
       count(*) AS runs, sum(documents)::BIGINT AS documents, sum(pages)::BIGINT AS pages, sum(failed)::BIGINT AS failed,
       round(sum(seconds), 1) AS seconds,
       round(sum(pages) FILTER (seconds > 0) / sum(seconds) FILTER (seconds > 0), 1) AS pages_per_second
FROM runs
WHERE collection = coalesce($collection::VARCHAR, collection)
GROUP BY night
ORDER BY night
