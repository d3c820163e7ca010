SELECT
    c.gate, c.result, c.model, c.segment, c.target, c.metric, c.parameter, c.baseline,
    c.value, c.ci_low, c.ci_high, c.bound, nullif(c.status, 'ok') AS status,
    CASE c.result WHEN 'fail' THEN 1 ELSE 2 END AS place
FROM checks AS c
JOIN gate_status AS g ON g.gate = c.gate AND g.period IS NOT DISTINCT FROM c.period
WHERE c.result <> 'pass'
