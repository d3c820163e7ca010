SELECT
    gate, result, period, grain, n_failed, n_inconclusive, n_passed,
    CASE result WHEN 'fail' THEN 1 WHEN 'inconclusive' THEN 2 ELSE 3 END AS place
FROM gate_status
