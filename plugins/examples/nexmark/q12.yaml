# Processing time windows: how many bids a person makes in each ten seconds of the machine's clock.
settings:
  application.id: nexmark.q12
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q12: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  stamped:
    from: bids
    plugin: jq
    config:
      record: true
      program: '.timestamp = (now * 1000 | floor)'
  counts:
    from: stamped
    plugin: aggregate
    stores: [counts]
    config:
      fields: {bidder: max(bidder), bids: count}
      window: {size: 10s, grace: 4s}
      emit: final
      idle: 10s

sinks:
  results: {from: counts, topic: nexmark.q12, value: json}
