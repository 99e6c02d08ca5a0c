# Average price for a category: the mean of the winning bids in each.
settings:
  application.id: nexmark.q4
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q4: {partitions: 4, compact: true}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  offers:
    from: auctions
    plugin: jq
    config:
      program: '{category, expires}'
  # Only these fields need to cross the repartition.
  shortened:
    from: bids
    plugin: jq
    config:
      program: '{auction, price, dateTime}'
  by-auction: {from: shortened, plugin: rekey, config: {key: auction}}
  # No auction lasts longer than a minute.
  paired:
    from: [offers, by-auction]
    plugin: join
    stores: [paired]
    config: {left: offers, right: by-auction, after: 1m, grace: 4s}
  in-time:
    from: paired
    plugin: jq
    config:
      program: 'select(.right.dateTime <= .left.expires)'
  winning:
    from: in-time
    plugin: aggregate
    stores: [winning]
    config:
      fields: {price: max(right.price), category: max(left.category)}
      emit: {every: 1s}
  by-category: {from: winning, plugin: rekey, config: {key: category}}
  # A higher bid takes the one that it beats out of the mean.
  averages:
    from: by-category
    plugin: aggregate
    stores: [averages]
    config:
      fields: {average: avg(price)}
      emit: {every: 1s}

sinks:
  results: {from: averages, topic: nexmark.q4, value: json}
