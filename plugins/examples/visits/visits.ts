// Gathers each visitor's page views into visits. A visit ends when its visitor has been away for some minutes.
import type { Context, Manifest, Record, Timer } from "wasmstreams";

interface Config {
  away_minutes: number;
}

interface Visit {
  start: number;
  end: number;
  views: number;
  landing: string;
  campaign: string | null;
}

export const manifest: Manifest = { keys: "kept", takes: "events", gives: "events" };

let away: number;

export function init(ctx: Context<Config>): void {
  away = ctx.config.away_minutes * 60_000;
  if (!(away > 0)) ctx.refuse("away_minutes", "must be a number above 0");
}

export function process({ key, value, timestamp }: Record<{ url: string }>, ctx: Context): void {
  if (key === null) throw new Error("the view has no visitor");
  const url = new URL(value.url);
  const arrival = { start: timestamp, landing: url.pathname, campaign: url.searchParams.get("utm_campaign") };

  const visits = ctx.store<Visit>("visits");
  let visit = visits.get(key);
  if (visit) ctx.cancelTimer("stream", visit.end + away, key);
  if (visit && timestamp >= visit.end + away) {
    report(visit, ctx);
    visit = undefined;
  }
  visit ??= { ...arrival, end: timestamp, views: 0 };
  // Views may come out of order, and the earliest says how the visitor arrived.
  if (timestamp < visit.start) Object.assign(visit, arrival);
  visit.end = Math.max(visit.end, timestamp);
  visit.views++;
  visits.put(key, visit);
  ctx.setTimer("stream", visit.end + away, key);
}

export function onTimer(timer: Timer, ctx: Context): void {
  const visits = ctx.store<Visit>("visits");
  const visit = visits.get(timer.key);
  if (visit) report(visit, ctx);
  visits.delete(timer.key);
}

function report({ start, end, views, landing, campaign }: Visit, ctx: Context): void {
  ctx.emit({ value: { started: new Date(start), seconds: (end - start) / 1000, views, landing, campaign } });
  if (views === 1) ctx.count("bounces");
}
