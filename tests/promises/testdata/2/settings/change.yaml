settings:
  application.id: unreleased
  bootstrap.servers: embedded
stores:
  totals: {version: 2, migration: keep}
  former: {drop: true}
sources:
  orders: {topic: orders, value: json}
processors:
  total: {was: sum, from: orders, plugin: aggregate, stores: [totals], config: {fields: {n: count}}}
sinks:
  out: {from: total, topic: out, value: json}
