name: Xero
schemas: [xero, "xero_*", "*_xero", "*_xero_*"]
match:
  - invoice: [fully_paid_on_date, sent_to_contact, contact_id]
  - journal: [journal_number, journal_date, created_date_utc]
  - journal_line: [journal_line_id, account_code, gross_amount]
terms:
  - {name: Account, kind: entity, columns: [account.account_id], definition: An account of the chart of accounts.}
  - {name: Contact, kind: entity, columns: [contact.contact_id], definition: A customer or a supplier.}
  - {name: Invoice, kind: entity, columns: [invoice.invoice_id], definition: "A sales invoice or a supplier's bill, as its type says."}
  - {name: Invoice line, kind: entity, columns: [invoice_line_item.line_item_id], definition: One line of an invoice.}
  - {name: Journal, kind: entity, columns: [journal.journal_id], definition: The postings that one transaction makes.}
  - {name: Journal line, kind: entity, columns: [journal_line.journal_line_id], definition: One posting to one account.}
  - {name: Line amount, kind: measure, columns: [invoice_line_item.line_amount], unit: the invoice's currency, definition: "What a line asks for, after its discount."}
  - {name: Net amount, kind: measure, columns: [journal_line.net_amount], unit: the base currency, definition: "What a line posts, without tax. A debit is positive."}
relationships:
  - {from: invoice.contact_id, to: contact.contact_id}
  - {from: invoice_line_item.invoice_id, to: invoice.invoice_id}
  - {from: journal_line.journal_id, to: journal.journal_id}
  - {from: journal_line.account_id, to: account.account_id}
