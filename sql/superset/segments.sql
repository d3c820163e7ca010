-- As in the report, the order is by the better end of the interval. By value alone, small and noisy
-- segments would come first.
SELECT
    model, grain, period, segment_by, segment, target, metric, parameter,
    value, ci_low, ci_high, overall_value, n,
    CASE better
        WHEN 'higher' THEN coalesce(ci_high, value)
        WHEN 'lower' THEN -coalesce(ci_low, value)
        ELSE -coalesce(greatest(ci_low, -ci_high), abs(value))
    END AS place
FROM weakest_segments
