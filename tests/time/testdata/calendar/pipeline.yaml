settings: {application.id: calendar, bootstrap.servers: embedded}
sources:
  in: {topic: in, value: json, timestamp: {path: at, zone: UTC}}
processors:
  days: {from: in, plugin: aggregate, stores: [days], config: {fields: {n: count}, window: {size: 1d, zone: Europe/Berlin}}}
  hours: {from: in, plugin: aggregate, stores: [hours], config: {fields: {n: count}, window: {size: 1h, zone: Asia/Kolkata}}}
  weeks: {from: in, plugin: aggregate, stores: [weeks], config: {fields: {n: count}, window: {size: 7d, offset: 4d}}}
  shifts: {from: in, plugin: aggregate, stores: [shifts], config: {fields: {n: count}, window: {size: 1d, offset: 150m, zone: Europe/Berlin}}}
  days-as-text: &as-text
    from: days
    plugin: jq
    config: {program: '"\(.window_start / 1000 | floor | todate) to \(.window_end / 1000 | floor | todate): \(.n)"'}
  hours-as-text: {<<: *as-text, from: hours}
  weeks-as-text: {<<: *as-text, from: weeks}
  shifts-as-text: {<<: *as-text, from: shifts}
sinks:
  days-out: {from: days-as-text, topic: days, value: json}
  hours-out: {from: hours-as-text, topic: hours, value: json}
  weeks-out: {from: weeks-as-text, topic: weeks, value: json}
  shifts-out: {from: shifts-as-text, topic: shifts, value: json}
