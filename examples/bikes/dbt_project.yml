name: bikes
profile: bikes

vars:
  payment_methods: [card, cash, voucher]
  long_ride_minutes: 45

seeds:
  bikes:
    +schema: raw

models:
  bikes:
    staging:
      +schema: staging
    marts:
      +materialized: table

flags:
  send_anonymous_usage_stats: false
