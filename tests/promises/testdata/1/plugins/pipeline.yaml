# Has one module in all four roles. The header "op" says what the processor does with a record.
settings: {application.id: roles, bootstrap.servers: embedded}
plugins:
  guest: {module: "${MODULE}", limits: {time: 1m}}
globals:
  rates: {topic: rates, value: guest}
sources:
  in: {topic: in, value: json}
  bytes: {topic: bytes}
processors:
  check: {from: [in, bytes], plugin: guest, stores: [notes], globals: [rates], config: {every: 3600000, idle: 7200000}, on_error: guest}
sinks:
  out: {from: check, topic: out, value: json}
  lines: {from: check.lines, topics: ["lines.*"], value: guest}
