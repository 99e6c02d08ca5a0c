settings: {application.id: skips, bootstrap.servers: embedded}
sources:
  in: {topic: in, value: json}
processors:
  counted: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
  odd: {from: counted, plugin: jq, on_error: skip, config: {program: 'if .n % 2 == 0 then error("even") else .n end'}}
  items: {from: in, plugin: jq, config: {program: ".items[]?"}}
  doubled: {from: items, plugin: jq, on_error: skip, config: {program: ". + . - 0"}}
  strict: {from: in, plugin: jq, on_error: dead-letter, config: {program: 'if .bad then error("bad") else empty end'}}
sinks:
  copies: {from: in, topic: copies, value: json}
  odd: {from: odd, topic: odd, value: json}
  doubled: {from: doubled, topic: doubled, value: json}
