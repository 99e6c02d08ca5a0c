# Turns web-server log lines into JSON. Needs clang, lld and wasi-libc.
#
#   wasmstreams run pipeline.yaml --drain --tail requests
settings:
  application.id: access-log
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  access-log: {partitions: 1, seed: {file: access.log}}
  requests: {partitions: 1}

plugins:
  access-log: {source: .}

sources:
  lines: {topic: access-log, value: access-log, timestamp: time, on_error: dead-letter}

sinks:
  requests: {from: lines, topic: requests, value: json}
