settings: {application.id: globals, bootstrap.servers: embedded}
globals:
  active: {topic: changes, value: json, plugin: jq, config: {program: ".after | select(.active != false)"}}
  by-email: {topic: users, value: json, plugin: jq, config: {record: true, program: ".key = .value.email | .value = .value.name"}}
