cubes:
  - name: rentals
    sql_table: mart.rentals
    joins:
      - {name: bikes, relationship: many_to_one, sql: "{CUBE}.bike_id = {bikes.id}"}
    dimensions:
      - {name: id, sql: id, type: number, primary_key: true}
      - {name: bike_id, sql: bike_id, type: number}
      - {name: state, sql: "{CUBE}.state", type: string}
    measures:
      - {name: income, sql: fee + tip, type: sum}
      - {name: takings, sql: fee, type: sum}
      - name: paid
        type: count
        filters: [{sql: "{state} = 'paid'"}]
  - name: bikes
    sql: select id, upper(colour) as colour from mart.bikes
    dimensions:
      - {name: id, sql: id, type: number, primary_key: true}
      - {name: colour, sql: colour, type: string}
views:
  - name: overview
    cubes:
      - {join_path: rentals, includes: [income]}
      - {join_path: rentals.bikes, prefix: true, includes: "*", excludes: [id]}
