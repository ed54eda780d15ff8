name: Marketo
schemas: [marketo, "marketo_*", "*_marketo", "*_marketo_*"]
match:
  - activity_send_email: [campaign_run_id, primary_attribute_value_id, lead_id]
  - activity_open_email: [campaign_run_id, primary_attribute_value_id, lead_id]
  - campaign: [workspace_name, program_id, is_requestable]
terms:
  - {name: Lead, kind: entity, columns: [lead.id], definition: A person in the marketing database.}
  - {name: Program, kind: entity, columns: [program.id], definition: "One marketing initiative, such as an event or a series of emails."}
  - {name: Campaign, kind: entity, columns: [campaign.id], definition: A rule that chooses leads and runs steps for them.}
  - {name: Email send, kind: entity, columns: [activity_send_email.id], definition: The sending of one email to one lead.}
  - {name: Email open, kind: entity, columns: [activity_open_email.id], definition: The opening of an email by a lead.}
relationships:
  - {from: campaign.program_id, to: program.id}
  - {from: activity_send_email.lead_id, to: lead.id}
  - {from: activity_send_email.campaign_id, to: campaign.id}
  - {from: activity_open_email.lead_id, to: lead.id}
  - {from: activity_open_email.campaign_id, to: campaign.id}
