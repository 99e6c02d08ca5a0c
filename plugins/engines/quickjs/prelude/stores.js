// Stores and globals, by name.
import { native } from "./native.js";

const rangeFields = ["from", "to", "prefix", "reverse"];

/** Returns the first key after all that start with the prefix, or null if there is none. */
function endOf(prefix) {
  const end = prefix.slice(0, prefix.findLastIndex((byte) => byte < 0xff) + 1);
  if (end.length === 0) return null;
  end[end.length - 1]++;
  return end;
}

function boundsOf(range) {
  const { from = null, to = null, prefix } = range;
  if (!("prefix" in range)) return [from, to];
  if (from !== null || to !== null) throw new TypeError("a scan takes a prefix, or from and to, and not both");
  const bytes = native.keyBytes(prefix ?? null);
  // A field that a record lacks must not select the whole store.
  if (bytes === null) throw new TypeError("a scan's prefix cannot be null or undefined");
  return [bytes, endOf(bytes)];
}

function open(index, isGlobal) {
  const { cursor, ...store } = native.openStore(index, isGlobal);
  store.scan = function* (range = {}) {
    if (typeof range !== "object" || !Object.keys(range).every((name) => rangeFields.includes(name))) {
      throw new TypeError(`scan takes an object with ${rangeFields.join(", ")}`);
    }
    const next = cursor(...boundsOf(range), range.reverse);
    for (let entry = next(); entry; entry = next()) yield entry;
  };
  return store;
}

/** Returns the function that finds one of the names, which are those of the node's stores or globals. */
export function finder(kind, names) {
  const opened = Object.create(null);
  for (const [index, name] of names.entries()) opened[name] = open(index, kind === "global");
  const refuse = (name) => {
    throw new Error(`there is no ${kind} "${name}" here: add it to the node's ${kind}s`);
  };
  return (name) => opened[name] ?? refuse(name);
}
