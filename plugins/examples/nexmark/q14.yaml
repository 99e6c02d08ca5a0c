# Calculation: the bids in a range of euros, with the part of the day and a count of letters.
settings:
  application.id: nexmark.q14
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q14: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  calculated:
    from: bids
    plugin: jq
    config:
      program: |
        (0.908 * .price) as $euros
        | select($euros > 1000000 and $euros < 50000000)
        | ((.dateTime / 3600000 | floor) % 24) as $hour
        | {
            auction, bidder, price: $euros, dateTime, extra,
            bidTimeType: (if $hour >= 8 and $hour <= 18 then "dayTime" elif $hour <= 6 or $hour >= 20 then "nightTime" else "otherTime" end),
            c_counts: (.extra | indices("c") | length)
          }

sinks:
  results: {from: calculated, topic: nexmark.q14, value: json}
