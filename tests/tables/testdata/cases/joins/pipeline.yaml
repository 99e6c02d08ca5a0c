settings: {application.id: joins, bootstrap.servers: embedded}
topics: {orders: {partitions: 4}, payments: {partitions: 3}, customers: {partitions: 2}}
sources:
  orders: {topic: orders, key: json, value: json}
  payments: {topic: payments, value: json}
  customers: {topic: customers, key: json, value: json}
processors:
  o: {from: orders, plugin: table, stores: [o]}
  p: {from: payments, plugin: table, stores: [p]}
  c: {from: customers, plugin: table, stores: [c]}
  active: {from: c, plugin: jq, config: {program: "select(.active) | .name"}}
  named: {from: [active, o], plugin: join, stores: [named], config: {left: o, right: active, foreign_key: {id: customer}}}
  names: {from: named, plugin: jq, config: {program: .right}}
  paid: {from: [names, p], plugin: join, stores: [paid], config: {left: names, right: p, type: outer}}
sinks:
  named: {from: named, topic: named, key: json, value: json}
  paid: {from: paid, topic: paid, value: json}
