# The pipeline that the manual's test cases run on.
settings: {application.id: example, bootstrap.servers: embedded}
stores:
  customers: {version: 2, migration: keep}
sources:
  customers: {topic: customers, value: json}
  orders: {topic: orders, value: json, on_error: dead-letter}
processors:
  known: {from: customers, plugin: table, stores: [customers]}
  hourly:
    from: orders
    plugin: aggregate
    stores: [hourly]
    config: {fields: {revenue: sum(amount)}, window: {size: 1h}, emit: final}
sinks:
  hourly: {from: hourly, topic: hourly, value: json}
