// Timers, the watermark and schedules. Times are milliseconds.
import { bytesOf } from "./bytes";
import * as host from "./host";

export enum Clock { Stream, Wall, Watermark }

/** Timers are kept with the node's first store, so it must name one. The key is a string or a Uint8Array. */
export function setTimer<K>(clock: Clock, due: i64, key: K): void {
  const bytes = bytesOf(key);
  host.timerSet(clock, due, bytes.dataStart, bytes.length);
}

export function cancelTimer<K>(clock: Clock, due: i64, key: K): void {
  const bytes = bytesOf(key);
  host.timerCancel(clock, due, bytes.dataStart, bytes.length);
}

/** Raises the watermark if `time` is higher, and returns the watermark. */
export function advanceWatermark(time: i64): i64 {
  return host.watermarkAdvance(time);
}

/** The highest time passed to `advanceWatermark`, or the watermark if that is higher. */
export function highestTime(): i64 {
  return host.watermarkHighest();
}

export const UNKNOWN_ZONE: i64 = i64.MIN_VALUE;

/** How far the clocks of a zone, such as Europe/Berlin, are ahead of UTC at `time`, or UNKNOWN_ZONE. */
export function zoneOffset(zone: string, time: i64): i64 {
  const name = Uint8Array.wrap(String.UTF8.encode(zone));
  return host.zoneOffset(name.dataStart, name.length, time);
}

/** Only in `onInit`. After that long with no input and no lag, the watermark rises to the last timer. */
export function advanceWatermarkWhenIdle(after: i64): void {
  host.watermarkIdle(after);
}

/** Only in `onInit`. Asks for a punctuation each `interval`, and returns the schedule's number. */
export function schedule(clock: Clock, interval: i64): i32 {
  return host.schedule(clock, interval);
}

/** Ends a schedule for the current task. */
export function cancelSchedule(number: i32): void {
  host.scheduleCancel(number);
}
