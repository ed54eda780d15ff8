name: Stripe
schemas: [stripe, "stripe_*", "*_stripe", "*_stripe_*"]
match:
  - charge: [amount_refunded, captured, failure_code]
  - balance_transaction: [available_on, fee, net]
  - invoice: [amount_due, amount_paid, attempt_count]
  - subscription: [cancel_at_period_end, billing_cycle_anchor]
  - payment_intent: [amount_capturable, capture_method]
  - customer: [delinquent, invoice_prefix]
terms:
  - {name: Customer, kind: entity, columns: [customer.id], definition: A person or business that the account bills.}
  - {name: Charge, kind: entity, columns: [charge.id], definition: One attempt to take money from a payment method.}
  - {name: Payment intent, kind: entity, columns: [payment_intent.id], definition: "A payment being collected, through all its attempts."}
  - {name: Refund, kind: entity, columns: [refund.id], definition: Money given back from a charge.}
  - {name: Dispute, kind: entity, columns: [dispute.id], definition: A cardholder's challenge of a charge.}
  - {name: Invoice, kind: entity, columns: [invoice.id], definition: A bill that is sent to a customer.}
  - {name: Subscription, kind: entity, columns: [subscription.id], definition: An agreement to bill a customer at intervals.}
  - {name: Product, kind: entity, columns: [product.id], definition: Something that the account sells.}
  - {name: Price, kind: entity, columns: [price.id], definition: "What a product costs, and how often."}
  - {name: Payout, kind: entity, columns: [payout.id], definition: A transfer of the balance to a bank account or card.}
  - {name: Balance transaction, kind: entity, columns: [balance_transaction.id], definition: One movement of money into or out of the balance.}
  - {name: Charge amount, kind: measure, columns: [charge.amount], unit: &minor smallest unit of the row's currency, definition: "What a charge set out to collect, whether or not it did."}
  - {name: Refund amount, kind: measure, columns: [refund.amount], unit: *minor, definition: What a refund gives back.}
  - {name: Amount due, kind: measure, columns: [invoice.amount_due], unit: *minor, definition: What an invoice asks for once credit is applied.}
  - {name: Amount paid, kind: measure, columns: [invoice.amount_paid], unit: *minor, definition: What has been paid of an invoice.}
  - {name: Fee, kind: measure, columns: [balance_transaction.fee], unit: *minor, definition: What is kept of a movement as fees.}
  - {name: Net amount, kind: measure, columns: [balance_transaction.net], unit: *minor, definition: "A movement's effect on the balance, after fees."}
# Some loaders add `_id` to a column that refers to another object, and some do not.
relationships:
  - {from: charge.customer_id, to: customer.id}
  - {from: charge.customer, to: customer.id}
  - {from: charge.payment_intent_id, to: payment_intent.id}
  - {from: charge.payment_intent, to: payment_intent.id}
  - {from: charge.balance_transaction_id, to: balance_transaction.id}
  - {from: charge.balance_transaction, to: balance_transaction.id}
  - {from: payment_intent.customer_id, to: customer.id}
  - {from: payment_intent.customer, to: customer.id}
  - {from: refund.charge_id, to: charge.id}
  - {from: refund.charge, to: charge.id}
  - {from: dispute.charge_id, to: charge.id}
  - {from: dispute.charge, to: charge.id}
  - {from: invoice.customer_id, to: customer.id}
  - {from: invoice.customer, to: customer.id}
  - {from: invoice.subscription_id, to: subscription.id}
  - {from: invoice.subscription, to: subscription.id}
  - {from: subscription.customer_id, to: customer.id}
  - {from: subscription.customer, to: customer.id}
  - {from: price.product_id, to: product.id}
  - {from: price.product, to: product.id}
  - {from: payout.balance_transaction_id, to: balance_transaction.id}
  - {from: payout.balance_transaction, to: balance_transaction.id}
