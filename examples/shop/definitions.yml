# yaml-language-server: $schema=../../docs/definitions.schema.json
version: 1
terms:
  - name: Customer
    definition: Someone who has signed up to the shop.
    columns: [raw.customers.id]
    synonyms: [shopper]
  - name: Product sales
    definition: What order lines were sold for, cancelled orders included.
    kind: measure
    synonyms: [gross sales]
    owner: {name: Finance, role: Controller}
    status: approved
    approved: 2026-03-01
    grain: one row per product
    columns: [product_sales.revenue]
    unit: currency
    currency: EUR
  - name: Units sold
    definition: How many units order lines hold, cancelled orders included.
    grain: one row per product
    columns: [product_sales.units]
  # Its orders are filtered, so no formula over the sources alone gives it, and the exports say so.
  - name: Category revenue
    definition: What a category sold in a month, without cancelled orders.
    columns: [category_sales.revenue]
    related: [Product sales]
