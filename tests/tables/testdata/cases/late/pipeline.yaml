settings: {application.id: late, bootstrap.servers: embedded}
sources: {in: {topic: in, value: json}}
processors:
  t: {from: in, plugin: table, stores: [t]}
  n: {from: t, plugin: aggregate, stores: [n], config: {window: {size: 1m}, fields: {n: count}}}
sinks: {out: {from: n, topic: out, value: json}}
