# The pipeline that the examples of docs/commands.md run on.
settings:
  application.id: shop
  bootstrap.servers: embedded
  application.server: ${API_ADDRESS}
  api.token: ${WASMSTREAMS_API_TOKEN}
  plugins.probation.ms: 100
topics:
  orders: {partitions: 2, seed: {file: orders.jsonl, key: customer.id}}
  revenue: {partitions: 2}
plugins:
  enrich: {source: enrich.js}
sources:
  orders: {topic: orders, value: json, on_error: dead-letter}
processors:
  enriched: {from: orders, plugin: enrich}
  by-country: {from: enriched, plugin: rekey, config: {key: customer.country}}
  totals: {from: by-country, plugin: aggregate, stores: [totals], config: {fields: {orders: count}}}
sinks:
  revenue: {from: totals, topic: revenue, value: json}
