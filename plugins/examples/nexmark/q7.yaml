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
  # The topic is keyed by bidder, so this needs no repartition, and few bids go on from here.
  of-each-bidder:
    from: bids
    plugin: top
    stores: [of-each-bidder]
    config:
      by: price
      n: 1
      ties: true
      window: {size: 10s, grace: 4s}
      emit: final
  # A window's result has the time of its last bid, so it falls in the same window below.
  together:
    from: of-each-bidder
    plugin: jq
    config:
      record: true
      program: '.key = "all" | .value = .value.top[]'
  highest:
    from: together
    plugin: top
    stores: [highest]
    config:
      by: price
      n: 1
      ties: true
      window: {size: 10s}
      emit: final
  winners:
    from: highest
    plugin: jq
    config:
      program: '.top[] | {auction, bidder, price, dateTime, extra}'

sinks:
  results: {from: winners, topic: nexmark.q7, value: json}
