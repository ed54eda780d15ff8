- dashboard: income
  title: Income
  elements:
  - title: By month
    explore: rentals
    fields: [rentals.started_month, rentals.income]
  - title: By colour
    explore: rentals
    fields: [cycle.colour, rentals.count]
