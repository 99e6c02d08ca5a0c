settings: {application.id: sliding, bootstrap.servers: embedded}
sources:
  in: {topic: in, value: json}
processors:
  recent: {from: in, plugin: aggregate, stores: [recent], config: {fields: {sum: sum(n)}, window: {size: 10ms, sliding: true}, emit: final}}
sinks:
  out: {from: recent, topic: out, value: json}
