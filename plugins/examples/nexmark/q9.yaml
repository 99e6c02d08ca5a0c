# Winning bids: each auction with its highest bid, and of equal bids the earliest.
settings:
  application.id: nexmark.q9
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q9: {partitions: 4, compact: true}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  # Only these fields need to cross the repartition.
  shortened:
    from: bids
    plugin: jq
    config:
      program: '{auction, bidder, price, dateTime, extra}'
  by-auction: {from: shortened, plugin: rekey, config: {key: auction}}
  # No auction lasts longer than a minute. The bid is on the left, where its fields are found soonest.
  paired:
    from: [auctions, by-auction]
    plugin: join
    stores: [paired]
    config: {left: by-auction, right: auctions, before: 1m, grace: 4s}
  in-time:
    from: paired
    plugin: jq
    config:
      program: 'select(.left.dateTime <= .right.expires)'
  best:
    from: in-time
    plugin: top
    stores: [best]
    config: {by: [left.price, 0 - left.dateTime], n: 1, emit: {every: 1s}}
  winning:
    from: best
    plugin: jq
    config:
      program: '.[0] | .right + (.left | {bidder, price, bid_dateTime: .dateTime, bid_extra: .extra})'
      # No row is ever deleted, so the host need not keep track of them for the sink.
      tombstones: drop

sinks:
  results: {from: winning, topic: nexmark.q9, value: json}
