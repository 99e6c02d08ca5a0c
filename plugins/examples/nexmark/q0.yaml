# Pass through: every bid, as it is.
settings:
  application.id: nexmark.q0
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q0: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

sinks:
  results: {from: bids, topic: nexmark.q0, value: json}
