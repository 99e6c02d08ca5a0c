# Hot items: the auctions with the most bids in the last ten seconds, every two seconds.
settings:
  application.id: nexmark.q5
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q5: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  # Only these fields need to cross the repartition.
  shortened:
    from: bids
    plugin: jq
    config:
      program: '{auction}'
  by-auction: {from: shortened, plugin: rekey, config: {key: auction}}
  # Each bid is counted once, in a slice of two seconds. Only the slices go into five windows each.
  slices:
    from: by-auction
    plugin: aggregate
    stores: [slices]
    config:
      fields: {auction: max(auction), bids: count}
      window: {size: 2s, grace: 4s}
      emit: final
  counts:
    from: slices
    plugin: aggregate
    stores: [counts]
    config:
      fields: {auction: max(auction), bids: sum(bids)}
      window: {size: 10s, advance: 2s}
      emit: final
  # The counts of one window get one key and one time.
  by-window:
    from: counts
    plugin: jq
    config:
      record: true
      program: '.key = .value.window_end | .timestamp = .value.window_end - 1'
  most:
    from: by-window
    plugin: top
    stores: [most]
    config:
      by: bids
      n: 1
      ties: true
      window: {size: 2s}
      emit: final
  hot:
    from: most
    plugin: jq
    config:
      program: '.top[]'

sinks:
  results: {from: hot, topic: nexmark.q5, value: json}
