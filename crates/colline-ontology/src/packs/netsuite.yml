name: NetSuite
schemas: [netsuite, "netsuite_*", "*_netsuite", "*_netsuite_*", netsuite2, "netsuite2_*", "*_netsuite2", "*_netsuite2_*"]
match:
  - transaction: [trandate, postingperiod, entity]
  - transaction_line: [linesequencenumber, mainline, taxline]
  - account: [acctnumber, accttype, issummary]
  - accounting_period: [periodname, isquarter, isyear]
terms:
  - {name: Transaction, kind: entity, columns: [transaction.id], definition: "A document that may post to the ledger, such as an invoice or a bill."}
  - {name: Account, kind: entity, columns: [account.id], definition: An account of the general ledger.}
  - {name: Customer, kind: entity, columns: [customer.id], definition: A person or business that is sold to.}
  - {name: Vendor, kind: entity, columns: [vendor.id], definition: A person or business that is bought from.}
  - {name: Item, kind: entity, columns: [item.id], definition: Something that is bought or sold.}
  - {name: Subsidiary, kind: entity, columns: [subsidiary.id], definition: A legal entity that keeps its own books.}
  - {name: Accounting period, kind: entity, columns: [accounting_period.id], definition: A span of time that transactions are posted to.}
  - {name: Posted amount, kind: measure, columns: [transaction_accounting_line.amount], unit: the subsidiary's currency, definition: What a line posts to one account of one book. A debit is positive.}
  - {name: Debit, kind: measure, columns: [transaction_accounting_line.debit], unit: the subsidiary's currency, definition: The debit side of a posting.}
  - {name: Credit, kind: measure, columns: [transaction_accounting_line.credit], unit: the subsidiary's currency, definition: The credit side of a posting.}
relationships:
  - {from: transaction.postingperiod, to: accounting_period.id}
  - {from: transaction_line.transaction, to: transaction.id}
  - {from: transaction_line.item, to: item.id}
  - {from: transaction_line.subsidiary, to: subsidiary.id}
  - {from: transaction_accounting_line.transaction, to: transaction.id}
  - {from: transaction_accounting_line.account, to: account.id}
