-- A row of the shipped campaign gives way to the user's own run of that case, and holds only for its mixer.
{% set shipped = {"vessel_radius_mm": 80, "blade_height_mm": 16, "blade_thickness_mm": 4, "poisson_ratio": 0.3, "mixed_psi": 1.1} %}
SELECT
    m.row_id,
    m.target,
    {% if constants == shipped %}
    'the same case was simulated here, as run ' || own.run_id AS reason,
    {{ category.DUPLICATE }} AS rejection_category
    {% else %}
    'simulated for other constants than those of this study' AS reason
    {% endif %}
FROM {{ ref("measurements") }} AS m
LEFT JOIN {{ ref("simulations") }} AS own
    ON own.seed = 1 AND own.reason IS NULL
    {% for name in inputs %}
    AND own.{{ name | id }}::FLOAT = m.{{ name | id }}::FLOAT
    {% endfor %}
WHERE m.source = 'campaign'{{ " AND own.run_id IS NOT NULL" if constants == shipped else "" }}
