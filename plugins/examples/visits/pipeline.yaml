# A script in TypeScript turns page views into visits. It needs nothing but wasmstreams.
#
#   wasmstreams run pipeline.yaml --drain --tail visits

settings:
  application.id: visits
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  views: {partitions: 1, seed: {file: views.jsonl, key: visitor}}
  visits: {partitions: 1}

plugins:
  visits: {source: visits.ts}

sources:
  views: {topic: views, value: json, timestamp: at, on_error: dead-letter}

processors:
  gather: {from: views, plugin: visits, stores: [visits], config: {away_minutes: 30}, on_error: dead-letter}

sinks:
  visits: {from: gather, topic: visits, value: json}
