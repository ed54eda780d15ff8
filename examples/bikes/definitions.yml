# yaml-language-server: $schema=../../docs/definitions.schema.json
version: 1
terms:
  - name: Rider
    definition: Someone who can take a bike from a dock.
    kind: entity
    synonyms: [member]
    columns: [riders.rider_id]
  - name: Ride takings
    definition: All that was paid for a ride, with tax.
    synonyms: [fares]
    owner: Finance
    status: approved
    approved: 2026-03-01
    grain: one row per ride
    # The first is built incrementally, so the formula is composed from the second.
    columns: [rides.euros, ride_payments.euros]
    unit: currency
    currency: EUR
  - name: Card takings
    definition: What was paid for a ride by card.
    grain: one row per ride
    columns: [ride_payments.card_euros]
    broader: [Ride takings]
  # Its joins are safe, because tests say that each payment has one ride, and each ride one station.
  - name: District takings
    definition: What the rides from a district took in a month.
    columns: [district_takings.takings]
  # No formula over the sources alone gives this one, and the exports say why.
  - name: Rides taken
    definition: How many rides a rider has finished.
    grain: one row per rider
    columns: [riders.ride_count]
