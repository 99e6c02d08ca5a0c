# Raises and clears alarms on sensor readings. Needs Node.js and npm.
#
#   wasmstreams run pipeline.yaml --drain --tail alarms
settings:
  application.id: threshold
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  readings: {partitions: 2, seed: {file: readings.jsonl, key: sensor}}
  checked: {partitions: 2}
  alarms: {partitions: 2}
  incidents: {partitions: 2}

plugins:
  threshold: {source: .}

sources:
  readings: {topic: readings, value: json, timestamp: at}

processors:
  heat:
    from: readings
    plugin: threshold
    stores: [alarms]
    config: {field: celsius, raise: 90, clear: 80}
    on_error: dead-letter

sinks:
  checked: {from: heat, topic: checked, value: json}
  alarms: {from: heat.raised, topic: alarms, value: json}
  incidents: {from: heat.cleared, topic: incidents, value: json}
