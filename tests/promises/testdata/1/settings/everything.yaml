# With oauth.yaml, this uses every setting, every field, and every setting of every built-in plugin.
settings:
  application.id: everything
  bootstrap.servers: [kafka-1:9093, kafka-2]
  state.dir: state
  processing.guarantee: exactly_once_alpha
  num.stream.threads: 2
  poll.ms: 50
  commit.interval.ms: 1s
  statestore.cache.max.bytes: 64MiB
  max.task.idle.ms: -1
  auto.offset.reset: latest
  global.on.invalid.offset: fail
  errors.dead.letter.queue.topic.name: letters

  num.standby.replicas: 1
  max.warmup.replicas: 4
  acceptable.recovery.lag: "500"
  probing.rebalance.interval.ms: 1m30s
  session.timeout.ms: 20000
  heartbeat.interval.ms: 2000
  max.poll.interval.ms: 60000
  transaction.timeout.ms: 15000
  state.cleanup.delay.ms: 1d

  replication.factor: 3
  repartition.purge.interval.ms: 10000
  compression.type: zstd
  linger.ms: 5
  max.request.size: 2MB

  application.server: everything-0.example:8484
  api.listen: 0.0.0.0:8484
  api.token: ${SECRET}
  api.read.token: ${file:read-token.txt}
  api.tls.certificate.location: api.pem
  api.tls.key.location: api.key
  api.profiling: true
  plugins.swap: false
  plugins.probation.ms: 5000

  security.protocol: SASL_SSL
  sasl.mechanism: SCRAM-SHA-512
  sasl.username: ${WASMSTREAMS_UNSET:-everything}
  sasl.password: $${literal}
  ssl.ca.location: ca.pem
  ssl.certificate.location: client.pem
  ssl.key.location: client.key
  ssl.key.password: ${SECRET}
  ssl.endpoint.identification.algorithm: none

  schema.registry.url: https://registry-1.example,https://registry-2.example
  schema.registry.basic.auth.user.info: everything:${SECRET}

  log.format: json
  log.level: warn
  log.level.app: trace
  log.level.global: debug
  log.level.stream: info
  log.level.task: warn
  log.level.plugin: error
  log.level.group: info
  log.level.state: info
  log.level.kafka: info
  log.level.swap: info
  log.level.api: info

x-json: &json {key: string, value: json}

topics:
  customers: {partitions: 2, compact: true, seed: {file: seed.jsonl, key: id}}
  orders: {partitions: 2, seed: seed.jsonl}

plugins:
  guest:
    module: ../plugins/c.wasm
    sha256: 4dd42350133647c97d00cc6c1a60fdcb32c83b20cd82f28136a113a3ef3b1550
    config: {limits: {max: 1}}
    limits: {memory: 64MiB, time: 1m, emit: 1MiB, write: 1MiB, logs: 10, module: 1MiB}
  order-avro: {builtin: avro, config: {schema: order.avsc, subject: orders-value, register: true, framed: true, unknown_fields: drop}}
  order-proto: {builtin: protobuf, config: {schema: order.proto, subject: orders-value, register: true, framed: true, unknown_fields: fail, message: Order}}
  order-json: {builtin: json, config: {schema: order.schema.json, subject: orders-value, register: true, framed: true}}

globals:
  customers: {topic: customers, key: string, value: json, on_error: skip}
  rates: {topic: rates, key: int64, value: cbor, plugin: table, config: {}}

stores:
  latest: {ttl: 30d, clock: stream, changelog: latest-log}
  notes: {ttl: 1h30m, clock: wall}

sources:
  orders: {<<: *json, topic: orders, timestamp: 'placed.at\.utc', on_error: dead-letter}
  payments: {<<: *json, topic: payments, on_error: fail}

processors:
  latest: {from: orders, plugin: table, stores: latest}
  noted: {from: orders, plugin: guest, stores: [notes], globals: [rates], config: {every: 1000}, on_error: guest}
  enriched: {from: orders, plugin: lookup, globals: customers, config: {key: customer.id, into: customer, missing: drop, tombstones: process}}
  by-place: {from: enriched, plugin: rekey, config: {key: {country: customer.country, region: $headers.region}, tombstones: drop}}
  hourly:
    from: by-place
    repartition: {key: json, partitions: 3}
    plugin: aggregate
    stores: [hourly]
    config:
      fields: {n: count, items: count(items.0), sum: sum(amount), min: min(amount), max: max($timestamp), avg: avg(amount)}
      window: {size: 1h, advance: 5m, grace: 1.5m}
      emit: final
      idle: 30s
  visits: {from: latest, repartition: false, plugin: aggregate, stores: [visits], config: {fields: {n: count}, window: {gap: 30m}, emit: updates, input: events}}
  paid:
    from: [orders, payments]
    plugin: join
    stores: [unpaid]
    config: {left: orders, right: payments, type: outer, before: 1s, after: 10m, grace: 1m, idle: 1h}
  once: {from: payments, repartition: true, plugin: dedupe, stores: [seen], config: {key: $key, within: 1h, tombstones: pass}}
  routed: {from: once, plugin: jq, config: {program: '.topic = "region." + .value.region', record: true, tombstones: drop}}

sinks:
  hourly: {from: [hourly, hourly.late], topic: hourly, key: json, value: order-avro, on_error: skip}
  visits: {from: visits, topic: visits, value: order-proto}
  paid: {from: [paid, noted], topic: paid, value: order-json}
  regions: {from: routed, topics: ["region.*"], value: json}
