settings: {application.id: as-of, bootstrap.servers: embedded}
topics: {orders: {partitions: 3}, prices: {partitions: 2}}
sources:
  orders: {topic: orders, value: json, timestamp: at}
  prices: {topic: prices, value: json, timestamp: at}
processors:
  by-item: {from: prices, plugin: rekey, config: {key: item}}
  table: {from: by-item, plugin: table, stores: [prices]}
  priced: {from: orders, plugin: lookup, stores: [prices], config: {key: item, into: found, history: 1s}}
  amounts: {from: priced, plugin: jq, config: {program: "[.at, .found.price]"}}
sinks:
  out: {from: amounts, topic: out, value: json}
