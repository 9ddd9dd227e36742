-- The shipped campaign gives way to runs in this home: a case counts once, and two specimens or
-- potentials are never learned as one.
SELECT
    shipped.row_id,
    shipped.target,
    CASE
        WHEN own.setup <> shipped.setup THEN 'simulated with other simulation.parameters than the runs here'
        ELSE 'simulated again here, as run ' || own.run_id
    END AS reason,
    CASE WHEN own.setup = shipped.setup THEN {{ category.DUPLICATE }} END AS rejection_category
FROM {{ ref("measurements") }} AS shipped
JOIN {{ ref("measurements") }} AS own
    ON own.run_id IS NOT NULL AND own.reason IS NULL
    AND (own.setup <> shipped.setup OR own.case_id = shipped.case_id)
WHERE shipped.source = 'campaign'
