name: Meta Ads
schemas: [facebook_ads, "facebook_ads_*", "*_facebook_ads", "*_facebook_ads_*", meta_ads, "meta_ads_*", "*_meta_ads", "*_meta_ads_*"]
match:
  - basic_ad: [inline_link_clicks, adset_name, spend]
  - ad_set_history: [optimization_goal, bid_strategy, budget_remaining]
  - ads_insights: [inline_link_clicks, adset_name, spend]
terms:
  - {name: Spend, kind: measure, columns: [basic_ad.spend, ads_insights.spend], unit: the account's currency, definition: What an ad cost on a day.}
  - {name: Impressions, kind: measure, columns: [basic_ad.impressions, ads_insights.impressions], definition: How often an ad was on a screen.}
  - {name: Link clicks, kind: measure, columns: [basic_ad.inline_link_clicks, ads_insights.inline_link_clicks], definition: How often an ad's link was followed.}
  - {name: Reach, kind: term, columns: [basic_ad.reach, ads_insights.reach], definition: How many people saw an ad. It cannot be added up over days or ads.}
