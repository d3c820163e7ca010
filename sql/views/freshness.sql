-- A row per model, grain and period: how old it is, when it was last computed, and the share of
-- its predictions that could be evaluated.
WITH periods AS (
    SELECT
        model, grain, period, run_id, is_settled,
        coalesce(max(n) FILTER (WHERE needs_truth), max(n)) AS n,
        max(n_excluded) AS n_excluded,
        min(label_coverage) AS label_coverage
    FROM pooled_metrics
    WHERE segment_by = '(all)'
    GROUP BY model, grain, period, run_id, is_settled
)
SELECT
    p.model, p.grain, p.period,
    row_number() OVER (PARTITION BY p.model, p.grain ORDER BY p.period DESC) = 1 AS is_newest,
    CAST(current_date - p.period AS bigint) AS age_days,
    r.finished_at AS updated_at,
    p.n, p.n_excluded, p.label_coverage, p.is_settled
FROM periods AS p
LEFT JOIN runs AS r ON r.run_id = p.run_id AND (r.grain = 'all' OR r.period = p.period)
