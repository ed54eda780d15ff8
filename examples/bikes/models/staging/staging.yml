version: 2

sources:
  - name: city
    schema: main_raw
    tables:
      - name: stations
        identifier: raw_stations
        description: The city's list of docking stations.

seeds:
  - name: raw_riders
    columns:
      - name: email
        description: Where receipts are sent.
        config:
          tags: [pii]
      - name: full_name
        config:
          meta: {pii: true}
  - name: raw_payments
    columns:
      - name: ride_id
        data_tests:
          - relationships:
              arguments: {to: ref('stg_rides'), field: ride_id}

models:
  - name: stg_riders
    columns:
      - name: rider_id
        data_tests: [unique, not_null]
  - name: stg_stations
    columns:
      - name: station_id
        data_tests: [unique, not_null]
  - name: stg_rides
    columns:
      - name: ride_id
        data_tests: [unique, not_null]
      - name: rider_id
        data_tests:
          - not_null
          - relationships:
              arguments: {to: ref('stg_riders'), field: rider_id}
      - name: station_id
        data_tests:
          - not_null
          - relationships:
              arguments: {to: ref('stg_stations'), field: station_id}
  - name: stg_payments
    columns:
      - name: payment_id
        data_tests: [unique, not_null]
      - name: ride_id
        data_tests:
          - not_null
          - relationships:
              arguments: {to: ref('stg_rides'), field: ride_id}
      - name: euros
        description: "{{ doc('euros') }}"
