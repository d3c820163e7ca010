-- The rows of metrics that are of no single fold, with what is known of their labels. The other
-- views of metrics are built on this one.
WITH marked AS (
    SELECT
        m.*, p.is_settled, p.is_latest, p.previous_period,
        m.metric NOT IN ('flag_rate', 'mean_prediction', 'mean_score', 'psi', 'volume')
            AS needs_truth,
        -- A ranking leaves out queries with nothing relevant, which is no lack of labels.
        CASE WHEN m.run_id IN (SELECT run_id FROM runs WHERE settings LIKE '%"task":"ranking"%')
            THEN NULL
            ELSE CAST(m.n AS double precision) / nullif(m.n + m.n_excluded, 0)
        END AS evaluated
    FROM metrics AS m
    -- The grain 'all' has a null period. IS NOT DISTINCT FROM would rule out a hash join.
    JOIN period_status AS p ON p.grain = m.grain
        AND coalesce(p.period, DATE '0001-01-01') = coalesce(m.period, DATE '0001-01-01')
    WHERE m.fold IS NULL
)
SELECT
    model, grain, period, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
    target, metric, parameter, value, ci_low, ci_high, better, threshold, n, n_excluded, status,
    run_id, needs_truth,
    -- A metric that needs no truth covers unlabelled rows too, so the others speak for its group.
    CASE WHEN needs_truth
        THEN evaluated
        ELSE min(evaluated) FILTER (WHERE needs_truth) OVER same_group
    END AS label_coverage,
    is_settled, is_latest, previous_period
FROM marked
-- is_latest splits no group. It is named so that a filter on it can be applied before the sort.
WINDOW same_group AS (
    PARTITION BY
        is_latest, model, grain, period,
        segment_by, segment, segment_1, segment_2, segment_3, segment_4
)
