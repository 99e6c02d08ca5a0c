settings: {application.id: aggregates, bootstrap.servers: embedded}
topics: {players: {partitions: 3}, clicks: {partitions: 2}}
sources:
  players: {topic: players, value: json}
  clicks: {topic: clicks, value: json}
processors:
  p: {from: players, plugin: table, stores: [players]}
  by-team: {from: p, plugin: rekey, config: {key: team}}
  teams: {from: by-team, plugin: aggregate, stores: [teams], config: {fields: {best: max(score), kinds: count(distinct score)}}}
  leaders: {from: by-team, plugin: top, stores: [leaders], config: {by: score, n: 2, emit: {every: 1s}}}

  minutes: {from: clicks, plugin: aggregate, stores: [minutes], config: {fields: {n: count}, window: {size: 1m}}}
  hours: {from: minutes, plugin: aggregate, stores: [hours], config: {fields: {n: sum(n), minutes: count}, window: {size: 1h, in_key: true}}}
  visits: {from: clicks, plugin: aggregate, stores: [visits], config: {fields: {n: count}, window: {gap: 30s, grace: 5m}}}
  visitors: {from: visits, plugin: aggregate, stores: [visitors], config: {fields: {visits: count, longest: max(n)}, emit: {every: 1s}}}
sinks:
  teams: {from: teams, topic: teams, value: json}
  leaders: {from: leaders, topic: leaders, value: json}
  hours: {from: hours, topic: hours, value: json}
  visitors: {from: visitors, topic: visitors, value: json}
