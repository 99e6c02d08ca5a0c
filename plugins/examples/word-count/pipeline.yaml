# Counts words, with built-in plugins only.
#
#   wasmstreams run pipeline.yaml --drain --tail word-counts
settings:
  application.id: word-count
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  lines: {partitions: 2, seed: {file: lines.txt}}
  word-counts: {partitions: 2, compact: true}

sources:
  lines: {topic: lines, value: string}

processors:
  words:
    from: lines
    plugin: jq
    config:
      record: true
      tombstones: drop
      program: '.value | ascii_downcase | splits("[^a-z0-9]+") | select(. != "") | {key: ., value: 1}'
  counts:
    from: words
    repartition: true # brings every use of a word to one task
    plugin: aggregate
    stores: [counts]
    config: {fields: {count: count}}

sinks:
  word-counts: {from: counts, topic: word-counts, value: json}
