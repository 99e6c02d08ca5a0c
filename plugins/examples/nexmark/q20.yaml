# Expand bid with auction: each bid in category 10 with its auction, however far apart the two arrive.
settings:
  application.id: nexmark.q20
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q20: {partitions: 4, compact: true}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  # A table needs a key for each row, and a bid has no id.
  numbered:
    from: bids
    plugin: jq
    config:
      record: true
      program: '.key = "\(.partition)-\(.offset)"'
  all-bids: {from: numbered, plugin: table, stores: [all-bids]}
  in-category:
    from: auctions
    plugin: jq
    config:
      program: 'select(.category == 10)'
  offers: {from: in-category, plugin: table, stores: [offers]}
  joined:
    from: [all-bids, offers]
    plugin: join
    stores: [joined]
    config: {left: all-bids, right: offers, foreign_key: auction}
  expanded:
    from: joined
    plugin: jq
    config:
      program: |
        .left + (.right | {
          itemName, description, initialBid, reserve, expires, seller, category,
          auction_dateTime: .dateTime, auction_extra: .extra
        })

sinks:
  results: {from: expanded, topic: nexmark.q20, value: json}
