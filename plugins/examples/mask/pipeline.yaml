# wasmstreams run pipeline.yaml --drain --tail accounts-masked
settings:
  application.id: mask
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  accounts: {partitions: 1, seed: {file: accounts.jsonl, key: id}}
  accounts-masked: {partitions: 1}

plugins:
  mask:
    source: .
    config:
      fields: {email: email, card: last4, phone: redact, password: remove}

sources:
  # Not dead-letter, which would copy the unmasked record to another topic.
  accounts: {topic: accounts, value: json, on_error: fail}

processors:
  masked: {from: accounts, plugin: mask}

sinks:
  accounts-masked: {from: masked, topic: accounts-masked, value: json}
