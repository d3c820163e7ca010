SELECT model, grain, period, model AS series, n + n_excluded AS value
FROM freshness
WHERE grain IN ('day', 'week', 'month')
