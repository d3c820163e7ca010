SELECT model, grain, period, model || coalesce(', ' || target, '') AS series, value
FROM gaps
WHERE metric = 'psi' AND against = 'past' AND segment_by = '(all)' AND fold IS NULL
