settings:
  application.id: unreleased
  bootstrap.servers: embedded
sources:
  orders: {topic: orders, value: json, timestamp: {path: placed, unit: s, max_ahead: 1d}}
  refunds: {topic: refunds, value: json, timestamp: {path: at, format: "%d.%m.%Y %H:%M", zone: Europe/Berlin}}
processors:
  daily:
    from: [orders, refunds]
    plugin: aggregate
    stores: [daily]
    late: drop
    config: {fields: {n: count}, window: {size: 1d, offset: 5h, zone: Europe/Berlin}}
  recent:
    from: orders
    plugin: aggregate
    stores: [recent]
    config: {fields: {n: count}, window: {size: 10m, sliding: true}}
  latest: {from: refunds, plugin: table, stores: [latest]}
  found: {from: orders, plugin: lookup, stores: [latest], config: {into: refund, as_of: record, history: 1d}}
sinks:
  out: {from: [daily, recent, found], topic: out, value: json}
