settings: {application.id: held, bootstrap.servers: embedded}
sources: {in: {topic: in, value: json}}
processors:
  n: {from: in, plugin: aggregate, stores: [n], config: {emit: {every: 1s}, fields: {n: count}}}
  picky: {from: n, plugin: jq, on_error: dead-letter, config: {program: 'if .n == 2 then error("no twos") else .n end'}}
sinks: {out: {from: picky, topic: out, value: json}}
