- dashboard: Money
  elements:
  - {title: Income, explore: rentals, fields: [rentals.income]}
