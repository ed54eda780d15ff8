name: Recurly
schemas: [recurly, "recurly_*", "*_recurly", "*_recurly_*"]
match:
  - account_history: [hosted_login_token, bill_to, preferred_locale]
  - account: [hosted_login_token, bill_to, preferred_locale]
  - subscription_history: [remaining_billing_cycles, current_term_ends_at, add_ons_total]
  - transaction: [avs_check, cvv_check, gateway_approval_code]
# A table that keeps a row for each version of a record has no key, so it holds no entity.
terms:
  - {name: Account, kind: entity, columns: [account.id], definition: A customer that is billed.}
  - {name: Subscription, kind: entity, columns: [subscription.id], definition: An account's agreement to pay for a plan at intervals.}
  - {name: Plan, kind: entity, columns: [plan.id], definition: "What can be subscribed to, and how often it is billed."}
  - {name: Invoice, kind: entity, columns: [invoice.id], definition: A charge or a credit that is issued to an account.}
  - {name: Transaction, kind: entity, columns: [transaction.id], definition: "One attempt to take, verify or refund a payment."}
  - {name: Transaction amount, kind: measure, columns: [transaction.amount], unit: the row's currency, definition: "What a transaction set out to move, whether or not it did."}
relationships:
  - {from: transaction.account_id, to: account.id}
  - {from: transaction.invoice_id, to: invoice.id}
  - {from: subscription.account_id, to: account.id}
  - {from: subscription.plan_id, to: plan.id}
  - {from: invoice.account_id, to: account.id}
