settings: {application.id: changes, bootstrap.servers: embedded}
topics: {orders: {partitions: 3}, sales: {partitions: 3}, prices: {partitions: 3}, slots: {partitions: 2}}
plugins: {probe: {module: ../probe.wasm}}
sources:
  orders: {topic: orders, value: json}
  sales: {topic: sales, value: json}
  prices: {topic: prices, value: json}
  slots: {topic: slots, value: json}
processors:
  o: {from: orders, plugin: table, stores: [o]}
  items: {from: o, plugin: jq, config: {program: ".[]"}}
  by-item: {from: items, plugin: rekey, config: {key: item}}
  amounts: {from: by-item, plugin: jq, config: {program: .n}}
  per-item: {from: amounts, repartition: {partitions: 1}, plugin: probe, stores: [per-item], config: {as: changes}}

  p: {from: prices, plugin: table, stores: [p]}
  s: {from: sales, plugin: table, stores: [s]}
  priced: {from: s, plugin: lookup, stores: [p], config: {key: item, into: price}}
  all: {from: priced, plugin: jq, config: {record: true, program: '.key = "all" | .value = .value.price'}}
  per-sale: {from: all, plugin: probe, stores: [per-sale], config: {as: changes}}

  named: {from: slots, plugin: probe, stores: [named], config: {as: rows}}
  together: {from: named, plugin: jq, config: {record: true, program: '.key = "all"'}}
  per-slot: {from: together, plugin: probe, stores: [per-slot], config: {as: changes}}
sinks:
  per-item: {from: per-item, topic: per-item, value: json}
  per-sale: {from: per-sale, topic: per-sale, value: json}
  per-slot: {from: per-slot, topic: per-slot, value: json}
