settings: {application.id: instalments, bootstrap.servers: embedded}
plugins: {probe: {module: ../probe.wasm}}
sources:
  lists: {topic: lists, value: json}
  numbers: {topic: numbers, value: json}
processors:
  each: {from: lists, plugin: jq, config: {program: ".[]"}}
  outer: {from: each, plugin: probe, stores: [outer], config: {as: counter}}
  inner: {from: outer, plugin: probe, stores: [inner], config: {as: counter}}

  count: {from: numbers, plugin: probe, on_error: skip, stores: [count], config: {as: counter}}
  picky: {from: count, plugin: jq, on_error: dead-letter, config: {program: 'if . == 2 then error("no twos") else . end'}}
  list: {from: count, plugin: aggregate, stores: [list], config: {fields: {all: "collect($value, 9)"}}}
sinks:
  nested: {from: inner, topic: nested, value: json}
  counted: {from: count, topic: counted, value: json}
  picked: {from: picky, topic: picked, value: json}
  listed: {from: list, topic: listed, value: json}
