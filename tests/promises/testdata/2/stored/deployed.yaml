# This is pipeline.yaml with the store alarms migrated, the node alarm renamed, and the program of done mended.
settings:
  application.id: ${APP}
  bootstrap.servers: ${BROKERS}
  state.dir: ${STATE_DIR}
  application.server: ${SERVER}
  api.token: pinned
  plugins.probation.ms: 100
  # A recording is replayed by one transactional producer.
  num.stream.threads: 1

plugins:
  # `wasmstreams plugin build script.js -o script.wasm` made this.
  script: {module: script.wasm, config: {version: file}, limits: {time: 1m}}

globals:
  rates:
    topic: "${APP}-global-rates"
    value: json
    plugin: jq
    config: {record: true, program: ".key = .value.code | .value |= .rate"}

stores:
  alarms: {version: 2}

sources:
  orders: {topic: "${APP}-orders", value: json}
  customers: {topic: "${APP}-customers", value: json}
  profiles: {topic: "${APP}-profiles", value: json}
  sales: {topic: "${APP}-sales", value: json}
  calls: {topic: "${APP}-calls", value: json}
  alarms: {topic: "${APP}-alarms", key: json, value: json}
  beats: {topic: "${APP}-beats", value: json}
  visits: {pattern: "${APP}-visits-.*", value: json}
  asks: {topic: "${APP}-asks", value: json}
  bids: {topic: "${APP}-bids", value: json}
  prices: {topic: "${APP}-prices", value: json}
  quotes: {topic: "${APP}-quotes", value: json}
  jobs: {topic: "${APP}-jobs", value: json}

processors:
  o: {from: orders, plugin: table, stores: [orders]}
  c: {from: customers, plugin: table, stores: [customers]}
  p: {from: profiles, plugin: table, stores: [profiles]}
  profile: {from: [c, p], plugin: join, stores: [profile], config: {left: c, right: p, type: left}}
  view: {from: [o, c], plugin: join, stores: [view], config: {left: o, right: c, foreign_key: customer}}
  by-tier: {from: view, plugin: rekey, config: {key: right.tier}}
  revenue: {from: by-tier, plugin: aggregate, stores: [revenue], config: {fields: {n: count, total: sum(left.amount), largest: max(left.amount)}}}
  by-customer: {from: o, plugin: rekey, config: {key: customer}}
  best: {from: by-customer, plugin: top, stores: [best], config: {by: amount, n: 2}}

  by-shop: {from: sales, plugin: rekey, config: {key: shop}}
  stats:
    from: by-shop
    repartition: {partitions: 2}
    plugin: aggregate
    stores: [stats]
    config:
      fields:
        sum: sum(price)
        avg: avg(price)
        users: count(distinct user)
        tills: count(distinct till)
        first: first(user)
        last: last(price)
        dearest: arg_max(price, user)
        all: collect(user, 5)
  sliding:
    from: by-shop
    plugin: aggregate
    stores: [sliding]
    config: {fields: {users: count(distinct user)}, window: {size: 1500ms, sliding: true, grace: 1m}, emit: final}
  daily:
    from: by-shop
    plugin: aggregate
    stores: [daily]
    config: {fields: {n: count}, window: {size: 1d, zone: Europe/Berlin, in_key: true}, emit: final}
  sessions:
    from: by-shop
    plugin: aggregate
    stores: [sessions]
    config: {fields: {users: count(distinct user)}, window: {gap: 5s}, emit: final}
  dearest: {from: by-shop, plugin: top, stores: [dearest], config: {by: price, n: 1, window: {size: 1m}, emit: final}}
  addressed: {from: sales, plugin: jq, config: {record: true, program: '.topic = "${APP}-out-addressed" | .value |= .price'}}
  forwarded: {from: addressed, repartition: true, plugin: jq, config: {program: .}}

  # It reads orders and sales only to share their task, which commits what it has sent when this node fails.
  counted: {from: [orders, sales, calls], plugin: script, stores: [counted], config: {fail_at: "${FAIL_AT:-never}"}}
  ring: {was: alarm, from: alarms, plugin: script, stores: [alarms]}

  held: {from: beats, plugin: aggregate, stores: [held], config: {fields: {n: count}, emit: {every: 1h}}}
  unique: {from: visits, plugin: dedupe, stores: [seen], config: {key: id, within: 5s}}
  deals: {from: [asks, bids], plugin: join, stores: [deals], config: {left: asks, right: bids, after: 10s}}
  keep: {from: prices, plugin: table, stores: [prices]}
  priced: {from: quotes, plugin: lookup, stores: [prices], config: {into: price}}
  rated: {from: priced, plugin: lookup, globals: [rates], config: {key: code, into: rate}}
  done: {from: jobs, repartition: true, plugin: jq, on_error: dead-letter, config: {program: .done = true}}

# With FORMAT=int64 some of these fail, so what waits in a repartition stays there.
sinks:
  profile: {from: profile, topic: "${APP}-out-profile", value: json}
  revenue: {from: revenue, topic: "${APP}-out-revenue", value: "${FORMAT:-json}"}
  by-customer: {from: by-customer, topic: "${APP}-out-by-customer", value: "${FORMAT:-json}"}
  best: {from: best, topic: "${APP}-out-best", value: "${FORMAT:-json}"}
  stats: {from: stats, topic: "${APP}-out-stats", value: "${FORMAT:-json}"}
  sliding: {from: sliding, topic: "${APP}-out-sliding", value: json}
  daily: {from: daily, topic: "${APP}-out-daily", value: json}
  sessions: {from: sessions, topic: "${APP}-out-sessions", value: json}
  dearest: {from: dearest, topic: "${APP}-out-dearest", value: json}
  forwarded: {from: forwarded, topics: ["${APP}-out-address*"], value: "${FORMAT:-json}"}
  counted: {from: counted, topic: "${APP}-out-counted", value: json}
  alarm: {from: ring, topic: "${APP}-out-alarm", key: json, value: json}
  held: {from: held, topic: "${APP}-out-held", value: json}
  unique: {from: unique, topic: "${APP}-out-unique", value: json}
  deals: {from: deals, topic: "${APP}-out-deals", value: json}
  quotes: {from: rated, topic: "${APP}-out-quotes", value: json}
  done: {from: done, topic: "${APP}-out-done", value: json}
