-- Superset draws a series as dots on a line within a band if others are named after it with these
-- three endings, which it also gives to its own forecasts. Unsettled periods are a series apart.
SELECT
    m.model, m.grain, m.period, m.target, m.metric, m.parameter,
    m.model || part.ending AS series,
    CASE part.ending
        WHEN '__yhat_lower' THEN m.ci_low
        WHEN '__yhat_upper' THEN m.ci_high
        ELSE m.value
    END AS value
FROM pooled_metrics AS m
JOIN (
    SELECT '' AS ending, true AS is_final
    UNION ALL SELECT '__yhat', true
    UNION ALL SELECT '__yhat_lower', true
    UNION ALL SELECT '__yhat_upper', true
    UNION ALL SELECT ' (unsettled)', false
) AS part ON part.is_final = (m.is_settled OR NOT m.needs_truth)
WHERE m.segment_by = '(all)' AND m.grain <> 'all'
