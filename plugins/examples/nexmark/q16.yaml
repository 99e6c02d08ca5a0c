# Channel statistics report: the bids, bidders and auctions of each channel and day, in three ranges of price.
settings:
  application.id: nexmark.q16
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q16: {partitions: 4, compact: true}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  # Only these fields need to cross the repartition.
  shortened:
    from: bids
    plugin: jq
    config:
      program: '{auction, bidder, price, channel, dateTime}'
  by-channel: {from: shortened, plugin: rekey, config: {key: channel}}
  daily:
    from: by-channel
    plugin: aggregate
    stores: [daily]
    config:
      fields:
        channel: last(channel)
        minute: max(dateTime)
        total_bids: count
        rank1_bids: count where price < 10000
        rank2_bids: count where price >= 10000 and price < 1000000
        rank3_bids: count where price >= 1000000
        total_bidders: count(distinct bidder)
        rank1_bidders: count(distinct bidder) where price < 10000
        rank2_bidders: count(distinct bidder) where price >= 10000 and price < 1000000
        rank3_bidders: count(distinct bidder) where price >= 1000000
        total_auctions: count(distinct auction)
        rank1_auctions: count(distinct auction) where price < 10000
        rank2_auctions: count(distinct auction) where price >= 10000 and price < 1000000
        rank3_auctions: count(distinct auction) where price >= 1000000
      window: {size: 1d, grace: 4s, in_key: true}
      emit: {every: 1s}
  with-minute:
    from: daily
    plugin: jq
    config:
      program: '.minute |= (. / 1000 | floor | strftime("%H:%M"))'

sinks:
  results: {from: with-minute, topic: nexmark.q16, value: json}
