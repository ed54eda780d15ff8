select * from {{ ref('district_takings') }} where takings < 0
