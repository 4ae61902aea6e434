-- The pages most in need of review: those whose regions the model is least sure of, on average. 50 unless limit is given.
SELECT uri, page, round(list_avg(region_scores), 3) AS mean_score, round(list_min(region_scores)::DOUBLE, 3) AS lowest_score,
       len([score FOR score IN region_scores IF score < 0.5]) AS doubtful_regions, region_count AS regions,
       round(list_avg(word_scores), 3) AS ocr_score
FROM stored.shown
WHERE region_count > 0 AND collection = coalesce($collection::VARCHAR, collection)
ORDER BY mean_score, lowest_score, uri, page
LIMIT coalesce($limit::BIGINT, 50)
