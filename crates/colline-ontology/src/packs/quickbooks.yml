name: QuickBooks
schemas: [quickbooks, "quickbooks_*", "*_quickbooks", "*_quickbooks_*", qbo, "qbo_*", "*_qbo", "*_qbo_*"]
match:
  - account: [account_sub_type, fully_qualified_name, balance_with_sub_accounts]
  - customer: [balance_with_jobs, bill_with_parent, fully_qualified_name]
  - bill: [doc_number, payable_account_id, vendor_id]
  - payment: [unapplied_amount, deposit_to_account_id, receivable_account_id]
terms:
  - {name: Account, kind: entity, columns: [account.id], definition: An account of the chart of accounts.}
  - {name: Customer, kind: entity, columns: [customer.id], definition: "A person or business that is sold to, or a job for one."}
  - {name: Vendor, kind: entity, columns: [vendor.id], definition: A person or business that is bought from.}
  - {name: Item, kind: entity, columns: [item.id], definition: A product or a service.}
  - {name: Invoice, kind: entity, columns: [invoice.id], definition: A request for payment that is sent to a customer.}
  - {name: Bill, kind: entity, columns: [bill.id], definition: A request for payment that comes from a vendor.}
  - {name: Payment, kind: entity, columns: [payment.id], definition: Money that is received from a customer.}
  - {name: Journal entry, kind: entity, columns: [journal_entry.id], definition: A posting that is made by hand.}
  - {name: Invoice total, kind: measure, columns: [invoice.total_amount], unit: the row's currency, definition: "What an invoice asks for, with tax."}
  - {name: Invoice balance, kind: measure, columns: [invoice.balance], unit: the row's currency, definition: What is still owed on an invoice.}
  - {name: Bill total, kind: measure, columns: [bill.total_amount], unit: the row's currency, definition: "What a bill asks for, with tax."}
  - {name: Payment total, kind: measure, columns: [payment.total_amount], unit: the row's currency, definition: What a customer has paid at one time.}
relationships:
  - {from: invoice.customer_id, to: customer.id}
  - {from: payment.customer_id, to: customer.id}
  - {from: bill.vendor_id, to: vendor.id}
  - {from: bill.payable_account_id, to: account.id}
  - {from: payment.deposit_to_account_id, to: account.id}
  - {from: item.income_account_id, to: account.id}
