# Keeps a view of orders with their customers, and the revenue of each tier of customers, as
# rows are inserted, updated and deleted in a database that Debezium follows.
#
#   wasmstreams run pipeline.yaml --drain --tail revenue-by-tier
settings:
  application.id: revenue-by-tier
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  # The seeds stand in for Debezium. Each of their lines also has the record's key.
  shop.public.customers: {partitions: 2, seed: {file: customers.jsonl, key: key}}
  shop.public.orders: {partitions: 4, seed: {file: orders.jsonl, key: key}}
  open-orders: {partitions: 2, compact: true}
  revenue-by-tier: {compact: true}

plugins:
  # Only JSON with no schema needs its columns' types.
  order-changes: {builtin: debezium, config: {columns: {amount: Decimal(2), placed: Date}}}

sources:
  customer-changes: {topic: shop.public.customers, value: debezium}
  order-changes: {topic: shop.public.orders, value: order-changes}

processors:
  customers: {from: customer-changes, plugin: table, stores: [customers]}
  orders: {from: order-changes, plugin: table, stores: [orders]}
  # An order that is cancelled leaves both results.
  open: {from: orders, plugin: jq, config: {program: 'select(.status != "cancelled")'}}
  joined:
    from: [open, customers]
    plugin: join
    stores: [joined]
    config: {left: open, right: customers, foreign_key: customer_id}
  view:
    from: joined
    plugin: jq
    config: {program: '{customer: .right.name, tier: .right.tier, amount: .left.amount, placed: .left.placed}'}
  by-tier: {from: view, plugin: rekey, config: {key: tier}}
  revenue:
    from: by-tier
    plugin: aggregate
    stores: [revenue]
    config: {fields: {orders: count, revenue: sum(amount), largest: max(amount)}}

sinks:
  open-orders: {from: view, topic: open-orders, value: json}
  revenue-by-tier: {from: revenue, topic: revenue-by-tier, value: json}
