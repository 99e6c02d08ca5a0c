# wasmstreams run pipeline.yaml --drain --tail flagged
settings:
  application.id: fraud
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  payments: {partitions: 2, seed: {file: payments.jsonl, key: card}}
  approved: {partitions: 2}
  flagged: {partitions: 2}

plugins:
  fraud: {source: ., config: {within: 10m, max_payments: 3}}

stores:
  cards: {ttl: 1h} # forgets a card that is no longer used

sources:
  payments: {topic: payments, value: json, timestamp: paid_at, on_error: dead-letter}

processors:
  checked: {from: payments, plugin: fraud, stores: [cards], on_error: dead-letter}

sinks:
  approved: {from: checked, topic: approved, value: json}
  flagged: {from: checked.flagged, topic: flagged, value: json}
