name: GA4
schemas: ["analytics_[0-9]*", ga4, "ga4_*", "*_ga4", "*_ga4_*", google_analytics_4, "google_analytics_4_*", "*_google_analytics_4", "*_google_analytics_4_*"]
match:
  - event: [user_pseudo_id, user_first_touch_timestamp, stream_id]
  - event: [user_pseudo_id, user_first_touch_timestamp, value_in_usd]
# An event has no key.
terms:
  - {name: Device, kind: term, columns: [event.user_pseudo_id], definition: "One browser or one installation of an app, which stands for a user who has not signed in."}
  - {name: Event name, kind: term, columns: [event.event_name, event.name], definition: "What happened, such as a page view or a purchase."}
  - {name: Event value, kind: measure, columns: [event.event_value_in_usd, event.value_in_usd], unit: US dollars, definition: The worth that is sent with an event.}
  - {name: Purchase revenue, kind: measure, columns: [event.ecommerce_purchase_revenue_in_usd], unit: US dollars, definition: What a purchase brought in.}
