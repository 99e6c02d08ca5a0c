# Selection: the prices that are bid in some auctions.
settings:
  application.id: nexmark.q2
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q2: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  selected:
    from: bids
    plugin: jq
    config:
      program: 'select(.auction % 123 == 0) | {auction, price}'

sinks:
  results: {from: selected, topic: nexmark.q2, value: json}
