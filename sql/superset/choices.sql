-- What the dashboard's filters offer.
SELECT DISTINCT model, grain, segment_by, target, metric, parameter
FROM metrics
UNION
SELECT DISTINCT model, grain, segment_by, target, metric, parameter
FROM gaps
