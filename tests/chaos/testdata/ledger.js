// Keeps each account's count and sum, and gives them for every payment and timer.

const build = Number("<build>");

// Each version of the store adds this much to its sums. So an entry that is
// migrated twice, or never, gives a wrong result.
const shift = 1_000_000;

export const manifest = { keys: "kept", keepsTime: true, stores: [{}] };

function read(ctx, account) {
  const entry = ctx.store("ledger").get(account);
  return entry ? { count: entry.count, sum: entry.sum - shift * ctx.config.version } : { count: 0, sum: 0 };
}

export function process(record, ctx) {
  const { below, version } = ctx.config;
  const { amount, remind, above } = record.value;
  let { count, sum } = read(ctx, record.key);
  count++;
  sum += amount;
  ctx.store("ledger").put(record.key, { count, sum: sum + shift * version });
  if (remind) {
    ctx.setTimer("stream", record.timestamp + remind, record.key);
    ctx.setTimer("wall", record.timestamp + remind, record.key);
  }
  ctx.emit({ value: { kind: "payment", at: record.timestamp, count, sum, above, below, build, version } });
}

export function onTimer(timer, ctx) {
  // What the store holds when a wall timer fires depends on timing.
  const totals = timer.clock === "stream" ? read(ctx, timer.key) : {};
  ctx.emit({ value: { kind: `${timer.clock} timer`, at: timer.timestamp, ...totals } });
}

export function migrate(entry, ctx) {
  return { ...entry.value, sum: entry.value.sum + shift * (ctx.version - entry.version) };
}
