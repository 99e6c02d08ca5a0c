# Bounded side input join: each bid with a value from a table that every instance holds.
settings:
  application.id: nexmark.q13
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.side: {partitions: 4, compact: true, seed: {file: data/side.jsonl, key: key}}
  nexmark.q13: {partitions: 4}

globals:
  side: {topic: nexmark.side, value: json}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  with-key:
    from: bids
    plugin: jq
    config:
      program: '{auction, bidder, price, dateTime, side: (.auction % 10000)}'
  found: {from: with-key, plugin: lookup, globals: [side], config: {key: side, into: side, missing: drop}}
  enriched:
    from: found
    plugin: jq
    config:
      program: '{auction, bidder, price, dateTime, value: .side.value}'

sinks:
  results: {from: enriched, topic: nexmark.q13, value: json}
