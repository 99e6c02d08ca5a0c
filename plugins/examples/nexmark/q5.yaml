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
  by-auction: {from: bids, plugin: rekey, config: {key: auction}}
  counts:
    from: by-auction
    plugin: aggregate
    stores: [counts]
    config:
      fields: {auction: last(auction), bids: count}
      window: {size: 10s, advance: 2s, grace: 4s}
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
    plugin: aggregate
    stores: [most]
    config:
      fields: {bids: max(bids)}
      window: {size: 2s}
      emit: final
  # A join, and not top, so that all which tie are found.
  paired:
    from: [by-window, most]
    plugin: join
    stores: [paired]
    config: {left: by-window, right: most, after: 0s}
  hot:
    from: paired
    plugin: jq
    config:
      program: 'select(.left.bids == .right.bids) | .left'

sinks:
  results: {from: hot, topic: nexmark.q5, value: json}
