# Keeps every kind of state. script.yaml has its input, and expected.txt what it gives when it resumes.
settings:
  application.id: ${APP}
  bootstrap.servers: ${BROKERS}
  state.dir: ${STATE_DIR}
  application.server: ${SERVER}
  api.token: pinned
  processing.guarantee: exactly_once_v2
  plugins.probation.ms: 100

plugins:
  guest: {module: ../plugins/c.wasm, config: {version: file, owner: "${APP}"}, limits: {time: 1m}}
  rate-format: {builtin: json, limits: {time: 1m}}

globals:
  customers: {topic: "${APP}-global-customers", value: json}
  rates: {topic: "${APP}-global-rates", value: rate-format}

stores:
  recent: {ttl: 10s}
  lasting: {ttl: 36500d, clock: wall, changelog: "${APP}-renamed-changelog"}

sources:
  prices: {topic: "${APP}-prices", value: json}
  quotes: {topic: "${APP}-quotes", value: json}
  sales: {topic: "${APP}-sales", value: json}
  clicks: {topic: "${APP}-clicks", value: json}
  visits: {topic: "${APP}-visits", value: json}
  orders: {topic: "${APP}-orders", value: json}
  payments: {topic: "${APP}-payments", value: json}
  calls: {topic: "${APP}-calls", value: json}
  blobs: {topic: "${APP}-blobs"}

processors:
  keep: {from: prices, plugin: table, stores: [prices]}
  keep-recent: {from: prices, plugin: table, stores: [recent]}
  keep-lasting: {from: prices, plugin: table, stores: [lasting]}
  find: {from: quotes, plugin: lookup, stores: [prices], config: {into: price}}
  find-recent: {from: find, plugin: lookup, stores: [recent], config: {into: recent}}
  find-lasting: {from: find-recent, plugin: lookup, stores: [lasting], config: {into: lasting}}

  enriched: {from: sales, plugin: lookup, globals: [customers], config: {into: customer, missing: drop}}
  by-country: {from: enriched, plugin: rekey, config: {key: customer.region}}
  totals:
    from: by-country
    repartition: {partitions: 2}
    plugin: aggregate
    stores: [totals]
    config: {fields: {count: count, sum: sum(amount), min: min(amount), max: max(amount), avg: avg(amount)}}

  tumbling: {from: clicks, plugin: aggregate, stores: [tumbling], config: {fields: {n: sum(n)}, window: {size: 10s}, emit: final}}
  hopping: {from: clicks, plugin: aggregate, stores: [hopping], config: {fields: {n: sum(n)}, window: {size: 10s, advance: 5s}, emit: final}}
  sessions: {from: clicks, plugin: aggregate, stores: [sessions], config: {fields: {n: sum(n)}, window: {gap: 3s}, emit: final}}
  first: {from: visits, plugin: dedupe, stores: [seen], config: {within: 5s}}

  paid:
    from: [orders, payments]
    repartition: true
    plugin: join
    stores: [unpaid]
    config: {left: orders, right: payments, type: left, after: 10s, grace: 1m}

  noted: {from: [calls, blobs], plugin: guest, stores: [notes], globals: [rates], config: {every: 3600000}}

sinks:
  quotes: {from: find-lasting, topic: "${APP}-out-quotes", value: json}
  totals: {from: totals, topic: "${APP}-out-totals", value: json}
  tumbling: {from: tumbling, topic: "${APP}-out-tumbling", value: json}
  late: {from: tumbling.late, topic: "${APP}-out-late", value: json}
  hopping: {from: hopping, topic: "${APP}-out-hopping", value: json}
  sessions: {from: sessions, topic: "${APP}-out-sessions", value: json}
  first: {from: first, topic: "${APP}-out-first", value: json}
  paid: {from: paid, topic: "${APP}-out-paid", value: "${PAID_FORMAT:-json}"}
  noted: {from: noted, topic: "${APP}-out-noted", value: json}
