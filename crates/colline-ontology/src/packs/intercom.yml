name: Intercom
schemas: [intercom, "intercom_*", "*_intercom", "*_intercom_*"]
match:
  - conversation_history: [waiting_since, snoozed_until, source_author_type]
  - conversation: [waiting_since, snoozed_until, admin_assignee_id]
  - contact_history: [unsubscribed_from_emails, last_replied_at, signed_up_at]
  - contact: [unsubscribed_from_emails, last_replied_at, signed_up_at]
# A table that keeps a row for each version of a record has no key, so it holds no entity.
terms:
  - {name: Teammate, kind: entity, columns: [admin.id], definition: A person who answers conversations.}
  - {name: Team, kind: entity, columns: [team.id], definition: A group of teammates with an inbox.}
  - {name: Tag, kind: entity, columns: [tag.id], definition: "A label for contacts, companies and conversations."}
  - {name: Conversation, kind: entity, columns: [conversation.id], definition: An exchange of messages with a contact.}
  - {name: Contact, kind: entity, columns: [contact.id], definition: A user or a lead.}
  - {name: Company, kind: entity, columns: [company.id], definition: An organisation that contacts belong to.}
relationships:
  - {from: team_admin.team_id, to: team.id}
  - {from: team_admin.admin_id, to: admin.id}
  - {from: conversation.admin_assignee_id, to: admin.id}
