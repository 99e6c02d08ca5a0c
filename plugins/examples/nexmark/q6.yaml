# Average selling price by seller: the mean of the winning bids in each seller's ten auctions that close last.
settings:
  application.id: nexmark.q6
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.auction: {partitions: 4, seed: {file: data/auction.jsonl, key: id}}
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q6: {partitions: 4, compact: true}

sources:
  auctions: {topic: nexmark.auction, value: json, timestamp: dateTime}
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  offers:
    from: auctions
    plugin: jq
    config:
      program: '{id, seller, expires}'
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
      fields: {price: max(right.price), auction: max(left.id), seller: max(left.seller), expires: max(left.expires)}
      emit: {every: 1s}
  by-seller: {from: winning, plugin: rekey, config: {key: seller}}
  last-ten:
    from: by-seller
    plugin: top
    stores: [last-ten]
    config: {by: [expires, auction], n: 10, emit: {every: 1s}}
  averages:
    from: last-ten
    plugin: jq
    config:
      program: '{average: (map(.price) | add / length)}'

sinks:
  results: {from: averages, topic: nexmark.q6, value: json}
