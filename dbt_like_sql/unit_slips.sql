-- Origins that differ from the others by a constant factor. Each other origin has a vote. On a tie the
-- study's own sources win, and then the origin with more rows.
WITH standing AS (
    SELECT
        neighbourhood,
        origin,
        row_number() OVER (
            PARTITION BY neighbourhood
            ORDER BY bool_or(ruling IS NOT NULL), NOT bool_or(coalesce(file LIKE 'added/%', false)),
                count_if(reason IS NULL), origin
        ) AS rank
    FROM {{ ref("deduplicated") }}
    WHERE reason IS NULL OR (NOT screened_out AND rejection_category = {{ category.DUPLICATE }})
    GROUP BY neighbourhood, origin
    -- A near copy of another origin is in the same unit. What is left of it are corrections, or typing errors.
    HAVING 5 * count_if(reason IS NULL) > count(*)
),
measured AS (
    SELECT neighbourhood, origin, other, median(log_ratio) AS shift, mad(log_ratio) AS scatter, count(*) AS compared
    FROM {{ ref("source_comparisons") }}
    GROUP BY neighbourhood, origin, other
),
-- Of a pair's two directions, the one that reads the denser origin's values at the other's states is surer.
pairs AS (
    SELECT neighbourhood, origin, other, arg_min(shift, scatter) AS shift, min(scatter) AS scatter
    FROM (
        SELECT neighbourhood, origin, other, shift, scatter FROM measured WHERE compared >= 3
        UNION ALL
        SELECT neighbourhood, other AS origin, origin AS other, -shift AS shift, scatter FROM measured WHERE compared >= 3
    ) AS both_ways
    GROUP BY neighbourhood, origin, other
),
votes AS (
    SELECT
        pairs.neighbourhood,
        pairs.origin,
        shift,
        abs(shift) > ln({{ curation.slip_factor }}) AND scatter < 0.1 * abs(shift) AS differs,
        abs(shift) < ln({{ curation.slip_factor }}) AS agrees,
        theirs.rank > ours.rank AS outranked
    FROM pairs
    JOIN standing AS ours ON ours.neighbourhood = pairs.neighbourhood AND ours.origin = pairs.origin
    JOIN standing AS theirs ON theirs.neighbourhood = pairs.neighbourhood AND theirs.origin = pairs.other
)
SELECT neighbourhood, origin, exp(median(shift) FILTER (WHERE differs)) AS factor
FROM votes
GROUP BY neighbourhood, origin
HAVING count_if(differs) + 0.5 * bool_or(differs AND outranked)::INTEGER > 1 + count_if(agrees)
