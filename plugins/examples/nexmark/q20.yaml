# Expand bid with auction: each bid in category 10 with its auction, however far apart the two arrive.
settings:
  application.id: nexmark.q20
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q20: {partitions: 4}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  by-auction: {from: bids, plugin: rekey, config: {key: auction}}
  in-category:
    from: auctions
    plugin: jq
    config:
      program: 'select(.category == 10)'
  # Bids and auctions never change, so they need not be tables. They wait a hundred years for each other.
  joined:
    from: [by-auction, in-category]
    plugin: join
    stores: [joined]
    config: {left: by-auction, right: in-category, before: 36500d, after: 36500d}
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
