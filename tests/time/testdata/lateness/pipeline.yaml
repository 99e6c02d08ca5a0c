settings: {application.id: lateness, bootstrap.servers: embedded}
sources:
  in: {topic: in, value: json, timestamp: at, on_error: dead-letter}
  other: {topic: other, value: json, timestamp: at}
processors:
  kept: {from: in, plugin: aggregate, stores: [kept], config: {fields: {n: count}, window: {size: 1m}}}
  dropped: {from: other, plugin: aggregate, stores: [dropped], late: drop, config: {fields: {n: count}, window: {size: 1m}, emit: final, idle: 10s}}
sinks:
  updates: {from: kept, topic: updates, value: json}
  finals: {from: dropped, topic: finals, value: json}
