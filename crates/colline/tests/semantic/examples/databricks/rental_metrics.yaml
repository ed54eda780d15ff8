version: 1.1
source: mart.rentals
filter: state <> 'test'
joins:
  - {name: bike, source: mart.bikes, on: source.bike_id = bike.id}
dimensions:
  - {name: colour, expr: bike.colour}
measures:
  - {name: income, expr: SUM(fee)}
