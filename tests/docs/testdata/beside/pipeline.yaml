# The pipeline that the manual's test cases run on.
settings: {application.id: example, bootstrap.servers: embedded}
sources:
  orders: {topic: orders, value: json, on_error: dead-letter}
processors:
  hourly:
    from: orders
    plugin: aggregate
    stores: [hourly]
    config: {fields: {revenue: sum(amount)}, window: {size: 1h}, emit: final}
sinks:
  hourly: {from: hourly, topic: hourly, value: json}
