name: Shopify
schemas: [shopify, "shopify_*", "*_shopify", "*_shopify_*"]
match:
  - order: [financial_status, fulfillment_status, total_price]
  - order_line: [variant_id, fulfillable_quantity]
  - product: [handle, vendor, product_type]
  - product_variant: [inventory_item_id, compare_at_price]
  - customer: [verified_email, tax_exempt]
terms:
  - {name: Customer, kind: entity, columns: [customer.id], definition: Someone who has an account with the shop or has ordered from it.}
  - {name: Order, kind: entity, columns: [order.id], definition: A purchase that a customer has completed at checkout.}
  - {name: Order line, kind: entity, columns: [order_line.id], definition: "One variant in an order, with its quantity."}
  - {name: Product, kind: entity, columns: [product.id], definition: Something that the shop sells.}
  - {name: Product variant, kind: entity, columns: [product_variant.id], definition: "One form of a product, such as a size or a colour."}
  - {name: Refund, kind: entity, columns: [refund.id, order_refund.id], definition: A return of money or goods from an order.}
  - {name: Transaction, kind: entity, columns: [transaction.id], definition: "One authorisation, capture or repayment of an order's money."}
  - {name: Fulfillment, kind: entity, columns: [fulfillment.id], definition: The sending of some or all of an order's lines.}
  - {name: Order total, kind: measure, columns: [order.total_price], unit: &shop currency of the shop, definition: "What an order came to when it was placed, with discounts, shipping and tax."}
  - {name: Order discounts, kind: measure, columns: [order.total_discounts], unit: *shop, definition: All that discounts took off an order.}
  - {name: Order tax, kind: measure, columns: [order.total_tax], unit: *shop, definition: All the tax on an order.}
  - {name: Quantity ordered, kind: measure, columns: [order_line.quantity], definition: How many of a variant an order line has.}
relationships:
  - {from: order.customer_id, to: customer.id}
  - {from: order_line.order_id, to: order.id}
  - {from: order_line.product_id, to: product.id}
  - {from: order_line.variant_id, to: product_variant.id}
  - {from: product_variant.product_id, to: product.id}
  - {from: refund.order_id, to: order.id}
  - {from: order_refund.order_id, to: order.id}
  - {from: transaction.order_id, to: order.id}
  - {from: fulfillment.order_id, to: order.id}
