SELECT model, period, age_days, updated_at, -age_days AS place
FROM freshness
WHERE is_newest AND grain IN ('day', 'week', 'month')
