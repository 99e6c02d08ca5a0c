# Get URL directories: the first three folders in each bid's URL.
settings:
  application.id: nexmark.q22
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  nexmark.bid: {partitions: 4, seed: {file: data/bid.jsonl, key: bidder}}
  nexmark.q22: {partitions: 4}

sources:
  bids: {topic: nexmark.bid, value: json, timestamp: dateTime}

processors:
  directories:
    from: bids
    plugin: jq
    config:
      program: '(.url | split("/")) as $parts | {auction, bidder, price, channel, dir1: $parts[3], dir2: $parts[4], dir3: $parts[5]}'

sinks:
  results: {from: directories, topic: nexmark.q22, value: json}
