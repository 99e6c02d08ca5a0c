const RATE_SAMPLES = 4;
const TREND_SAMPLES = 120;

/** The last few samples of each process, by its id and its start. */
let samples = new Map();

function countersOf(status) {
  const failed = (records) => records.skipped + records.dead_lettered;
  return new Map([
    ["in", status.records.in],
    ["out", status.records.out],
    ["failed", failed(status.records)],
    ...status.nodes.flatMap((node) => [[`in ${node.id}`, node.in], [`failed ${node.id}`, failed(node)]]),
    ...status.plugins.flatMap((plugin) => [[`seconds ${plugin.name}`, plugin.seconds], [`records ${plugin.name}`, plugin.records]]),
  ]);
}

/** Takes each rate within one process and by its clock, so that restarts make no spikes. */
function measureRates() {
  const kept = new Map();
  model.rates = new Map();
  for (const status of model.statuses) {
    const id = `${status.process_id} ${status.started}`;
    const last = { time: Date.parse(status.time) / 1000, counters: countersOf(status) };
    const recent = [...(samples.get(id) ?? []), last].slice(-RATE_SAMPLES);
    kept.set(id, recent);
    const seconds = last.time - recent[0].time;
    for (const [name, value] of seconds > 0 ? last.counters : []) {
      model.rates.set(name, rate(name) + (value - (recent[0].counters.get(name) ?? 0)) / seconds);
    }
  }
  samples = kept;
  if (model.rates.size > 0) {
    const point = { in: rate("in"), out: rate("out"), failed: rate("failed"), lag: sum(model.statuses, (status) => status.lag) };
    model.trend = [...model.trend, point].slice(-TREND_SAMPLES);
  }
}

const rate = (name) => model.rates.get(name) ?? 0;

/** Sums a field of the nodes with these ids, over the fleet. */
function nodeTotal(ids, field) {
  return sum(model.statuses.flatMap((status) => status.nodes).filter((node) => ids.includes(node.id)), (node) => node[field]);
}

/** Each plugin over the fleet, the busiest first. An idle pipeline shows the shares since its start. */
function fleetPlugins() {
  const byName = Map.groupBy(model.statuses.flatMap((status) => status.plugins), (plugin) => plugin.name);
  const plugins = [...byName].map(([name, each]) => ({
    name,
    each,
    busy: rate(`seconds ${name}`),
    total: (field) => sum(each, (plugin) => plugin[field]),
  }));
  const weight = plugins.some((plugin) => plugin.busy > 0) ? (plugin) => plugin.busy : (plugin) => plugin.total("seconds");
  const whole = sum(plugins, weight) || 1;
  return plugins.map((plugin) => ({ ...plugin, share: weight(plugin) / whole })).sort((a, b) => b.share - a.share);
}
