-- Values that are not of a liquid near one atmosphere, or that the study has no model of.
SELECT
    row_id,
    target,
    CASE
        -- The validation page has the test.
        WHEN kind = 'simulation'
            THEN 'a generic force field is less accurate than the structure model, so its values are not learned from'
        WHEN liquid_class = 'mixture' AND target <> 'viscosity_uPa_s'
            THEN 'only the viscosity of a mixture is modelled'
        -- By Trouton's rule, whatever pressure the row states or leaves out.
        WHEN temperature_K > 1.3 * boiling_point_K
            THEN printf('a vapour, or above 1 MPa: the normal boiling point is %.0f K', boiling_point_K)
        -- Some handbook coefficients are misprinted, or filed under another substance.
        WHEN kind = 'correlation' AND target = 'viscosity_uPa_s'
            AND arg_max(value, temperature_K) OVER series > arg_min(value, temperature_K) OVER series
            THEN 'a faulty correlation: its viscosity rises with temperature'
        WHEN kind = 'correlation' AND min(value) OVER series <= 0
            THEN 'a faulty correlation: it falls below zero'
        -- A liquid's viscosity at its boiling point is 0.1 to 0.6 mPa·s, and seldom over 1.
        WHEN kind = 'correlation' AND target = 'viscosity_uPa_s'
            AND max(value) FILTER (WHERE temperature_K > 0.95 * boiling_point_K) OVER series > 3000
            THEN 'a faulty correlation: it is far too viscous near the boiling point'
    END AS reason
FROM {{ ref("measurements") }}
WHERE reason IS NULL
WINDOW series AS (PARTITION BY source, citation, smiles, smiles_2, target)
