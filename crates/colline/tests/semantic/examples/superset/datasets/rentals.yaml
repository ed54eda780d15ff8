table_name: rentals
schema: mart
uuid: set1
database_uuid: db1
columns:
  - column_name: state
  - column_name: fee
  - column_name: tip
  - {column_name: gross, expression: fee + tip}
metrics:
  - {metric_name: income, expression: SUM(fee)}
