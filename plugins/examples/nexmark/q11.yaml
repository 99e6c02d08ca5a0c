# User sessions: how many bids a person makes before ten seconds pass without one.
settings:
  application.id: nexmark.q11
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q11: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  sessions:
    from: bids
    plugin: aggregate
    stores: [sessions]
    config:
      fields: {bidder: max(bidder), bids: count}
      window: {gap: 10s, grace: 4s}
      emit: final

sinks:
  results: {from: sessions, topic: nexmark.q11, value: json}
