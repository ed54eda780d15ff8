name: Salesforce
schemas: [salesforce, "salesforce_*", "*_salesforce", "*_salesforce_*", sfdc, "sfdc_*", "*_sfdc"]
match:
  - opportunity: [stage_name, close_date, is_won]
  - lead: [is_converted, lead_source]
  - account: [billing_city, owner_id, system_modstamp]
  - contact: [mailing_city, account_id, system_modstamp]
  - case: [case_number, is_escalated]
terms:
  - {name: Account, kind: entity, columns: [account.id], definition: An organisation or person that the business deals with.}
  - {name: Contact, kind: entity, columns: [contact.id], definition: A person at an account.}
  - {name: Lead, kind: entity, columns: [lead.id], definition: A possible buyer who has not yet been qualified.}
  - {name: Opportunity, kind: entity, columns: [opportunity.id], definition: "A sale that is being pursued, or was."}
  - {name: Opportunity line item, kind: entity, columns: [opportunity_line_item.id], definition: One product in an opportunity.}
  - {name: Campaign, kind: entity, columns: [campaign.id], definition: A marketing effort whose results are tracked.}
  - {name: Case, kind: entity, columns: [case.id], definition: A customer's question or problem.}
  - {name: User, kind: entity, columns: [user.id], definition: Someone who can sign in and own records.}
  - {name: Opportunity amount, kind: measure, columns: [opportunity.amount], unit: &own currency of the record, definition: What a sale is expected to be worth in all.}
  - {name: Expected revenue, kind: measure, columns: [opportunity.expected_revenue], unit: *own, definition: "An opportunity's amount, weighted by its chance of being won."}
  - {name: Annual revenue, kind: measure, columns: [account.annual_revenue], unit: *own, definition: What an account is thought to take in a year.}
relationships:
  - {from: contact.account_id, to: account.id}
  - {from: opportunity.account_id, to: account.id}
  - {from: opportunity.owner_id, to: user.id}
  - {from: opportunity.campaign_id, to: campaign.id}
  - {from: opportunity_line_item.opportunity_id, to: opportunity.id}
  - {from: account.owner_id, to: user.id}
  - {from: case.account_id, to: account.id}
  - {from: case.contact_id, to: contact.id}
  - {from: lead.converted_account_id, to: account.id}
