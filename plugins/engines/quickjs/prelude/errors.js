// Exceptions, as messages that name the user's own file and line.
import { native } from "./native.js";

const missingGlobal =
  /^(fetch|XMLHttpRequest|WebSocket|setTimeout|setInterval|require|process|Buffer|Intl) is not defined$|^Dynamic require of/;

/** Returns FILE:LINE for the innermost call in a stack that is in one of the user's files. */
export function placeOf(stack) {
  for (const [, line, column] of String(stack).matchAll(/script\.js:(\d+):(\d+)/g)) {
    const place = native.locate(line, column);
    if (place) return place;
  }
  return undefined;
}

function adviceOn(message) {
  const missing = missingGlobal.exec(message);
  if (!missing) return "";
  if (missing[1]?.startsWith("set")) return "; for work that is due later, use ctx.setTimer";
  if (missing[1] === "Intl") return "; for time zones, use ctx.zoneOffset";
  return "; scripts run without Node or a browser, and have no files and no network";
}

export function describe(thrown, backtrace) {
  const place = placeOf(thrown?.stack) ?? placeOf(backtrace);
  const isData = typeof thrown === "object" && !(thrown instanceof Error);
  const text = isData ? JSON.stringify(thrown) : String(thrown);
  return `${place ? `${place}: ` : ""}${text}${adviceOn(thrown?.message)}`;
}

const unhandled = new Map();

export function trackRejection(promise, reason, handled) {
  if (handled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

export function throwUnhandled() {
  const reasons = [...unhandled.values()];
  unhandled.clear();
  if (reasons.length > 0) throw reasons[0];
}
