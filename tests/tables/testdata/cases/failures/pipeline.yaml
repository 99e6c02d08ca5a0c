settings: {application.id: failures, bootstrap.servers: embedded}
plugins: {probe: {module: ../probe.wasm}}
sources:
  skips: {topic: skips, value: json}
  letters: {topic: letters, value: json}
  near: {topic: near, value: json}
processors:
  s: {from: skips, plugin: table, stores: [s]}
  field: {from: s, plugin: jq, on_error: skip, config: {program: .v}}
  skipping: {from: field, plugin: probe, on_error: skip, stores: [skipping], config: {as: changes}}

  l: {from: letters, plugin: table, stores: [l]}
  lettering: {from: l, repartition: true, plugin: probe, on_error: dead-letter, stores: [lettering], config: {as: changes}}

  n: {from: near, plugin: table, stores: [n]}
  undoing: {from: n, plugin: probe, on_error: dead-letter, stores: [undoing], config: {as: changes}}
sinks:
  out: {from: [skipping, lettering, undoing], topic: out, value: json}
