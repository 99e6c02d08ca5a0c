settings: {application.id: filters, bootstrap.servers: embedded}
topics: {users: {partitions: 3}}
globals: {countries: {topic: countries, value: json}}
sources: {users: {topic: users, value: json}}
processors:
  rows: {from: users, plugin: table, stores: [users]}
  adults: {from: rows, plugin: jq, config: {program: "select(.age >= 18) | .age"}}
  kept: {from: adults, plugin: table, stores: [adults]}
  alerts: {from: rows, plugin: jq, config: {program: "select(.age >= 18) | .age", tombstones: drop}}
  by-mail: {from: rows, plugin: rekey, config: {key: mail}}
  placed: {from: rows, plugin: lookup, globals: [countries], config: {key: country, into: name, missing: drop}}
  split: {from: rows, plugin: jq, config: {record: true, program: '.output = (if .value.age >= 18 then null else "young" end)'}}
  next: {from: rows, plugin: jq, config: {record: true, program: '.key += "+"'}}
  picky: {from: rows, plugin: jq, on_error: skip, config: {program: 'select(.age >= 18) | if .age == 99 then error("no") else .age end'}}
sinks:
  next: {from: next, topic: next, value: json}
  picky: {from: picky, topic: picky, value: json}
  adults: {from: adults, topic: adults, value: json}
  alerts: {from: alerts, topic: alerts, value: json}
  by-mail: {from: by-mail, topic: by-mail, value: json}
  placed: {from: placed, topic: placed, value: json}
  young: {from: split.young, topic: young, value: json}
