-- An alert for a daily job: the models with no predictions evaluated for more than two days.
SELECT model, period, age_days, updated_at
FROM freshness
WHERE is_newest AND grain = 'day' AND age_days > 2
ORDER BY model
