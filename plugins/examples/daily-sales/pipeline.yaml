# Each shop's sales for each local day, in Python with a package from PyPI.
#
#   pip install --target packages --requirement requirements.txt
#   wasmstreams run pipeline.yaml --drain --tail daily-sales
settings:
  application.id: daily-sales
  bootstrap.servers: ${KAFKA_BROKERS:-embedded}

topics:
  sales: {partitions: 2, seed: {file: sales.jsonl, key: shop}}
  daily-sales: {partitions: 2}

plugins:
  daily-sales:
    source: .
    config:
      zones: {berlin: Europe/Berlin, auckland: Pacific/Auckland}

sources:
  sales: {topic: sales, value: json}

processors:
  totals: {from: sales, plugin: daily-sales, stores: [totals], on_error: dead-letter}

sinks:
  daily-sales: {from: totals, topic: daily-sales, value: json}
