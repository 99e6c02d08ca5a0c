settings: {application.id: ties, bootstrap.servers: embedded}

topics:
  visits: {partitions: 3}

sources:
  orders: {topic: orders, value: json}
  visits: {topic: visits, value: json}
  left: {topic: left, value: json}
  right: {topic: right, value: json}
  rows: {topic: rows, value: json}
  outside: {topic: outside, value: json}
  inside: {topic: inside, value: json}

processors:
  status: {from: orders, plugin: aggregate, stores: [status], config: {fields: &last {last: last(status)}}}
  by-user: {from: visits, plugin: rekey, config: {key: user}}
  sessions:
    from: by-user
    plugin: aggregate
    stores: [sessions]
    config: {fields: {pages: "collect(page, 9)"}, window: {gap: 10s, grace: 1m}, emit: final}
  pairs: {from: [left, right], plugin: join, stores: [pairs], config: {left: left, right: right, before: 1s, after: 1s}}
  of-pairs: {from: pairs, plugin: aggregate, stores: [of-pairs], config: {fields: {last: last(left.status)}}}
  table: {from: rows, plugin: table, stores: [table]}
  by-group: {from: table, plugin: rekey, config: {key: group}}
  of-rows: {from: by-group, plugin: aggregate, stores: [of-rows], config: {fields: *last}}
  of-own: {from: inside, plugin: aggregate, stores: [of-own], config: {fields: *last}}

sinks:
  status-out: {from: status, topic: status, value: json}
  sessions-out: {from: sessions, topic: sessions, value: json}
  of-pairs-out: {from: of-pairs, topic: of-pairs, value: json}
  of-rows-out: {from: of-rows, topic: of-rows, value: json}
  inside-out: {from: outside, topic: inside, value: json}
  of-own-out: {from: of-own, topic: of-own, value: json}
