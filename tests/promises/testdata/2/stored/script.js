// A value with "due" is stored until a timer gives it back. One with "count" takes that many instalments.
export function process(record, ctx) {
  const { due, count } = record.value ?? {};
  if (due) {
    ctx.store("alarms").put(record.key, record.value);
    ctx.setTimer("stream", due, record.key);
  } else if (count) {
    const number = Number(record.resumedAt ?? 1);
    if (number === Number(ctx.config.fail_at)) throw new Error("told to fail here");
    if (number > 1) ctx.emit({ value: number });
    if (number < count) ctx.resumeAt(String(number + 1));
  }
}

export function onTimer(timer, ctx) {
  ctx.emit({ value: { stored: ctx.store("alarms").get(timer.key), version: ctx.config.version } });
}

export function migrate({ value }) {
  return { migrated: value };
}
