-- Metrics that need labels are shown for the latest period, and the others for later ones too.
SELECT
    g.model, g.grain, g.period, g.segment, g.target, g.metric, g.parameter,
    g.value, g.reference_value, g.verdict, g.p_adjusted AS place
FROM gaps AS g
JOIN period_status AS p ON p.grain = g.grain AND p.is_latest
WHERE g.against = 'past' AND g.fold IS NULL AND g.verdict <> 'unclear'
    AND (
        g.period = p.period
        OR g.period > p.period
        AND g.metric IN ('flag_rate', 'mean_prediction', 'mean_score', 'psi', 'volume')
    )
