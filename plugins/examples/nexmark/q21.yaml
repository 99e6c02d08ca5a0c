# Add channel id: the bids whose channel is well known, or has its id in the bid's URL.
settings:
  application.id: nexmark.q21
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q21: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  identified:
    from: bids
    plugin: jq
    config:
      program: |
        {
          auction, bidder, price, channel,
          channel_id: (
            {apple: "0", google: "1", facebook: "2", baidu: "3"}[.channel | ascii_downcase]
            // (.url | capture("(&|^)channel_id=(?<id>[^&]*)").id)
          )
        }

sinks:
  results: {from: identified, topic: nexmark.q21, value: json}
