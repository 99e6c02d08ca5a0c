# Sends large orders to review, and each of the others to its region's topic.
#
#   wasmstreams run pipeline.yaml --drain --tail orders.eu
settings:
  application.id: routing
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  orders: {partitions: 2, seed: {file: orders.jsonl, key: id}}
  review: {partitions: 1}
  orders.eu: {partitions: 1}
  orders.us: {partitions: 1}

sources:
  orders: {topic: orders, value: json, on_error: dead-letter}

processors:
  route:
    from: orders
    plugin: jq
    on_error: dead-letter
    config:
      record: true
      tombstones: drop
      program: |
        if .value.amount >= 1000 then .output = "large"
        else .topic = "orders.\(.value.region)"
        end

sinks:
  # By named output.
  review: {from: route.large, topic: review, value: json}
  # By topic. An order for any other region is a dead letter.
  regions: {from: route, topics: [orders.eu, orders.us], value: json, on_error: dead-letter}
