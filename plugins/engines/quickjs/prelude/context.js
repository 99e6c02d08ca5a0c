// The context that each of a script's functions is given.
import { native } from "./native.js";
import { finder } from "./stores.js";

const functions = ["init", "process", "onTimer", "onPunctuation", "deserialize", "serialize", "handleError", "migrate"];
const clocks = ["stream", "wall", "watermark"];
const decisions = ["stop", "skip", "dead-letter"];
const manifestFields =
  "keys keyPath keyFrom takes gives rows keepsTable needsValues outputs global keepsTime delay anyOrder silentTimers stores";
const storeFields = "by path access layout meaning history";

function indexIn(choices, what, given) {
  const index = choices.indexOf(given);
  if (index < 0) throw new TypeError(`${what} must be one of ${choices.join(", ")}, and not ${String(given)}`);
  return index;
}

export function decision(given) {
  return 1 + indexIn(decisions, "what handleError returns", given);
}

/** Gives fields the ABI's names. The host would pass over one that is misspelt. */
function renamed(object, known, what) {
  const fields = Object.entries(object).map(([name, value]) => {
    indexIn(known.split(" "), `a field of ${what}`, name);
    return [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), value];
  });
  return Object.fromEntries(fields);
}

function declare(manifest) {
  const stores = manifest.stores?.map((store) => renamed(store, storeFields, "a store in the manifest"));
  native.declare({ ...renamed(manifest, manifestFields, "the manifest"), stores });
}

let starting = true;

function refuse(path, message) {
  if (!starting) throw new Error("only init can refuse the config; elsewhere, throw an error");
  if (message === undefined) throw new TypeError("refuse takes the path of a field of the config, or null, and a message");
  native.refuse(path, message);
}

function processorContext(setup, script) {
  const needs = (name) => {
    if (!script[name]) throw new Error(`the script must export ${name} for this`);
  };
  return {
    emit: native.emit,
    store: finder("store", setup.stores),
    global: finder("global", setup.globals),
    settle: native.settle,
    resumeAt: native.resumeAt,
    declare,
    setTimer(clock, due, key) {
      needs("onTimer");
      native.setTimer(indexIn(clocks, "the clock", clock), due, key);
    },
    cancelTimer: (clock, due, key) => native.cancelTimer(indexIn(clocks, "the clock", clock), due, key),
    schedule(clock, interval) {
      needs("onPunctuation");
      return native.schedule(indexIn(clocks, "the clock", clock), interval);
    },
    cancelSchedule: native.cancelSchedule,
    advanceWatermark: native.advanceWatermark,
    highestWatermark: native.highestWatermark,
    watermarkIdle: native.watermarkIdle,
  };
}

export function newContext(setup, script) {
  const { count, gauge, schema, zoneOffset } = native;
  const context = {
    ...setup,
    count,
    gauge,
    schema,
    zoneOffset,
    refuse,
    ...(setup.role === "processor" && processorContext(setup, script)),
  };
  return Object.defineProperty(context, "record", { get: native.record });
}

export async function start(context, script) {
  for (const name of functions) {
    if (name in script && typeof script[name] !== "function") throw new TypeError(`the script exports ${name}, which must be a function`);
  }
  if (script.manifest && context.role === "processor") declare(script.manifest);
  await script.init?.(context);
  starting = false;
}
