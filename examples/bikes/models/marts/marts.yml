version: 2

models:
  - name: rides
    description: One row for each finished ride.
    columns:
      - name: ride_id
        data_tests: [unique, not_null]
  - name: riders
    columns:
      - name: rider_id
        data_tests: [unique, not_null]
      - name: lifetime_euros
        description: All that the rider has paid.

exposures:
  - name: monthly_takings
    type: dashboard
    owner: {name: Finance}
    depends_on:
      - ref('district_takings')
