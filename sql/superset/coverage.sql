SELECT model, grain, period, model AS series, label_coverage AS value
FROM freshness
WHERE grain IN ('day', 'week', 'month') AND label_coverage IS NOT NULL
