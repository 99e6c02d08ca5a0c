# Written for the last release. Orders arrive on any partition, and some arrive twice.

# The last release creates these, so they lack the retention that today's would give them.
topics:
  "{{customers}}": {partitions: 2, compact: true}
  "{{orders}}": {partitions: 4}
  "{{payments}}": {partitions: 3}
  "{{numbered}}": {partitions: 2}
  "{{totals}}": {partitions: 2}
  "{{sessions}}": {partitions: 2}
  "{{minutes}}": {partitions: 2}
  "{{quarters}}": {partitions: 2}
  "{{paid}}": {partitions: 2}
  "{{settled}}": {partitions: 2}

plugins:
  numberer: {module: original.wasm}
  fee: {builtin: jq, config: {program: ".fee = 1"}}

globals:
  customers: {topic: "{{customers}}", value: json}

sources:
  orders: {topic: "{{orders}}", value: json, on_error: dead-letter}
  payments: {topic: "{{payments}}", value: json}

processors:
  charged: {from: orders, plugin: fee}

  by-customer: {from: charged, plugin: rekey, config: {key: customer}}
  numbered: {from: by-customer, repartition: true, plugin: numberer, stores: [numbers]}
  totals: {from: numbered, plugin: aggregate, stores: [totals], config: {fields: {n: count, cents: sum(cents)}}}
  sessions:
    from: numbered
    plugin: aggregate
    stores: [sessions]
    config: {fields: {n: count, cents: sum(cents)}, window: {gap: 5s, grace: 30s}, emit: final}

  located: {from: by-customer, plugin: lookup, globals: [customers], config: {into: home}}
  by-country: {from: located, plugin: rekey, config: {key: home.country}}
  minutes:
    from: by-country
    repartition: true
    plugin: aggregate
    stores: [minutes]
    config: {fields: {n: count, cents: sum(cents)}, window: {size: 1m, grace: 30s}, emit: final}
  worldwide: {from: minutes, plugin: jq, config: {record: true, program: '.key = "world"'}}
  quarters:
    from: worldwide
    repartition: true
    plugin: aggregate
    stores: [quarters]
    config: {fields: {n: sum(n), cents: sum(cents)}, window: {size: 15m, grace: 5m}, emit: final}

  by-id: {from: orders, plugin: rekey, config: {key: id}}
  unique: {from: by-id, repartition: true, plugin: dedupe, stores: [seen], config: {within: 30s}}
  paid:
    from: [unique, payments]
    plugin: join
    stores: [unpaid]
    config: {left: unique, right: payments, type: left, after: 20s, grace: 30s}
  settled:
    from: [unique, payments]
    plugin: join
    stores: [unsettled]
    config: {left: unique, right: payments, after: 20s, grace: 30s}

sinks:
  numbered: {from: numbered, topic: "{{numbered}}", value: json}
  totals: {from: totals, topic: "{{totals}}", value: json}
  sessions: {from: sessions, topic: "{{sessions}}", value: json}
  minutes: {from: minutes, topic: "{{minutes}}", value: json}
  quarters: {from: quarters, topic: "{{quarters}}", value: json}
  paid: {from: paid, topic: "{{paid}}", value: json}
  settled: {from: settled, topic: "{{settled}}", value: json}
