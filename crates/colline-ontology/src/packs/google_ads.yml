name: Google Ads
schemas: [google_ads, "google_ads_*", "*_google_ads", "*_google_ads_*", adwords, "adwords_*", "*_adwords", "*_adwords_*"]
match:
  - campaign_stats: [cost_micros, view_through_conversions, impressions]
  - ad_stats: [cost_micros, view_through_conversions, impressions]
  - campaign_history: [advertising_channel_type, serving_status]
# Each report has the same money at another grain, so only the campaigns' is bound.
terms:
  - {name: Cost, kind: measure, columns: [campaign_stats.cost_micros], unit: millionths of the account's currency, definition: What a campaign's ads cost.}
  - {name: Clicks, kind: measure, columns: [campaign_stats.clicks], definition: How often a campaign's ads were clicked.}
  - {name: Impressions, kind: measure, columns: [campaign_stats.impressions], definition: How often a campaign's ads were shown.}
  - {name: Conversions, kind: measure, columns: [campaign_stats.conversions], definition: "The actions that are credited to a campaign. One can be shared, so this has fractions."}
  - {name: Conversion value, kind: measure, columns: [campaign_stats.conversions_value], unit: the account's currency, definition: The worth of those actions.}
