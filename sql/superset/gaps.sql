SELECT
    g.model, g.grain, g.period, g.segment_by, g.segment, g.reference,
    g.target, g.metric, g.parameter, g.difference, g.ci_low, g.ci_high, g.ratio,
    coalesce(g.verdict, g.status) AS verdict, coalesce(g.p_value, 2) AS place
FROM gaps AS g
JOIN period_status AS p ON p.grain = g.grain AND p.period IS NOT DISTINCT FROM g.period
WHERE g.against = 'segment' AND g.fold IS NULL AND p.is_latest
