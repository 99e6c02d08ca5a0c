settings: {application.id: deletes, bootstrap.servers: embedded}
sources:
  orders: {topic: orders, value: json, timestamp: at}
  prices: {topic: prices, value: json, timestamp: at}
processors:
  table: {from: prices, plugin: table, stores: [prices]}
  priced: {from: orders, plugin: lookup, stores: [prices], config: {into: found}}
  amounts: {from: priced, plugin: jq, config: {program: "[.at, .found.price]"}}
sinks:
  out: {from: amounts, topic: out, value: json}
