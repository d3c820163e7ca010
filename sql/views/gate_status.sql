-- A row per gate in the newest judged period. A gate's result is the worst of its checks'.
SELECT
    gate, grain, period, segment_by, baseline, metric, parameter, bound,
    CASE
        WHEN bool_or(result = 'fail') THEN 'fail'
        WHEN bool_and(result = 'pass') THEN 'pass'
        ELSE 'inconclusive'
    END AS result,
    count(*) FILTER (WHERE result = 'pass') AS n_passed,
    count(*) FILTER (WHERE result = 'fail') AS n_failed,
    count(*) FILTER (WHERE result = 'inconclusive') AS n_inconclusive
FROM checks
WHERE period = (SELECT max(period) FROM checks)
GROUP BY gate, grain, period, segment_by, baseline, metric, parameter, bound
