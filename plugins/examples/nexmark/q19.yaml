# Auction top ten: the ten highest bids of each auction, and of equal bids the earlier first.
settings:
  application.id: nexmark.q19
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q19: {partitions: 4, compact: true}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  by-auction: {from: bids, plugin: rekey, config: {key: auction}}
  best:
    from: by-auction
    plugin: top
    stores: [best]
    config: {by: [price, 0 - dateTime], n: 10, emit: {every: 1s}}

sinks:
  results: {from: best, topic: nexmark.q19, value: json}
