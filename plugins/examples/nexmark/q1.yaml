# Currency conversion: every bid, with its price in euros.
settings:
  application.id: nexmark.q1
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q1: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  in-euros:
    from: bids
    plugin: jq
    config:
      program: '{auction, bidder, price: (0.908 * .price), dateTime, extra}'

sinks:
  results: {from: in-euros, topic: nexmark.q1, value: json}
