semantic_models:
  - name: rentals
    model: ref('rentals')
    defaults: {agg_time_dimension: started}
    entities:
      - {name: rental, type: primary, expr: id}
      - {name: cycle, type: foreign, expr: bike_id}
    dimensions:
      - {name: started, type: time}
      - {name: state, type: categorical}
    measures:
      - {name: fees, agg: sum, expr: fee}
      - {name: tip, agg: sum}
models:
  - name: bikes
    semantic_model: {enabled: true}
    columns:
      - {name: id, entity: {type: primary, name: cycle}}
      - {name: colour, dimension: {type: categorical}}
    metrics:
      - {name: fleet, type: simple, agg: count, expr: 1}
metrics:
  - {name: income, type: simple, type_params: {measure: fees}}
  - name: red_income
    type: simple
    type_params: {measure: fees}
    filter: "{{ Dimension('cycle__colour') }} = 'red'"
  - name: paid_share
    type: ratio
    type_params:
      numerator: {name: income, filter: "{{ Dimension('rental__state') }} = 'paid'"}
      denominator: income
  - name: growth
    type: derived
    type_params:
      expr: income - earlier
      metrics: [income, {name: income, alias: earlier, offset_window: 1 month}]
saved_queries:
  - name: by_colour
    query_params: {metrics: [income], group_by: ["Dimension('cycle__colour')"]}
exposures:
  - {name: board, type: dashboard, owner: {name: Ana}, depends_on: ["metric('growth')"]}
