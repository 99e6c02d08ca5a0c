# Auction statistics report: the bids and prices of each auction and day.
settings:
  application.id: nexmark.q17
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q17: {partitions: 4, compact: true}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  # Only these fields need to cross the repartition.
  shortened:
    from: bids
    plugin: jq
    config:
      program: '{auction, price}'
  by-auction: {from: shortened, plugin: rekey, config: {key: auction}}
  daily:
    from: by-auction
    plugin: aggregate
    stores: [daily]
    config:
      fields:
        auction: max(auction)
        total_bids: count
        rank1_bids: count where price < 10000
        rank2_bids: count where price >= 10000 and price < 1000000
        rank3_bids: count where price >= 1000000
        min_price: min(price)
        max_price: max(price)
        avg_price: avg(price)
        sum_price: sum(price)
      window: {size: 1d, grace: 4s, in_key: true}
      emit: {every: 1s}

sinks:
  results: {from: daily, topic: nexmark.q17, value: json}
