# Find last bid: each person's latest bid in each auction, whichever arrived last.
settings:
  application.id: nexmark.q18
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q18: {partitions: 4, compact: true}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  by-pair: {from: bids, plugin: rekey, config: {key: {bidder: bidder, auction: auction}}}
  latest:
    from: by-pair
    plugin: aggregate
    stores: [latest]
    # The topic is partitioned by bidder, so the bids of a pair lie in one partition already.
    repartition: false
    config:
      fields: {bid: last($value)}
  last-bids:
    from: latest
    plugin: jq
    config:
      program: '.bid'
      # No row is ever deleted, so the host need not keep track of them for the sink.
      tombstones: drop

sinks:
  results: {from: last-bids, topic: nexmark.q18, value: json}
