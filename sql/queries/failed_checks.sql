-- A table of the models and segments behind the gates that are failing now.
SELECT c.period, c.gate, c.model, c.segment, c.value, c.ci_low, c.ci_high, c.bound, c.status
FROM checks AS c
JOIN gate_status AS g ON g.gate = c.gate AND g.period IS NOT DISTINCT FROM c.period
WHERE c.result = 'fail'
ORDER BY c.gate, c.model, c.segment
