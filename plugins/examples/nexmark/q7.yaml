# Highest bid: the bids with the highest price in each ten seconds.
settings:
  application.id: nexmark.q7
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q7: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  together:
    from: bids
    plugin: jq
    config:
      record: true
      program: '.key = "all"'
  highest:
    from: together
    plugin: aggregate
    stores: [highest]
    config:
      fields: {price: max(price)}
      window: {size: 10s, grace: 4s}
      emit: final
  highest-by-price: {from: highest, plugin: rekey, config: {key: price}}
  by-price: {from: bids, plugin: rekey, config: {key: price}}
  # A window's result has the time of its last bid.
  paired:
    from: [by-price, highest-by-price]
    plugin: join
    stores: [paired]
    config: {left: by-price, right: highest-by-price, after: 10s, grace: 4s}
  winners:
    from: paired
    plugin: jq
    config:
      program: 'select(.left.dateTime >= .right.window_start) | .left | {auction, bidder, price, dateTime, extra}'

sinks:
  results: {from: winners, topic: nexmark.q7, value: json}
