// The console, which writes to the application's log.
import { describe } from "./errors.js";
import { native } from "./native.js";
import { Decimal } from "./numbers.js";

const maxDepth = 4;
const maxItems = 100;

function inspect(value, depth = 0) {
  if (typeof value === "string") return depth > 0 ? JSON.stringify(value) : value;
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value !== "object" || value === null || value instanceof Decimal || value instanceof RegExp) return String(value);
  if (value instanceof Error) return describe(value);
  if (typeof value.toJSON === "function") return inspect(value.toJSON(), depth);
  if (depth === maxDepth) return "…";
  const isList = Symbol.iterator in value && typeof value.next !== "function";
  const shown = [];
  for (const item of isList ? value : Object.entries(value)) {
    if (shown.length === maxItems) {
      shown.push("…");
      break;
    }
    shown.push(isList ? inspect(item, depth + 1) : `${item[0]}: ${inspect(item[1], depth + 1)}`);
  }
  return isList ? `[${shown.join(", ")}]` : `{${shown.join(", ")}}`;
}

function format(values) {
  if (typeof values[0] === "string" && values.length > 1) {
    const pattern = values.shift();
    const fill = (mark) => (mark === "%%" ? "%" : values.length > 0 ? inspect(values.shift()) : mark);
    const filled = pattern.replace(/%[sdifjoO%]/g, fill);
    values.unshift(filled);
  }
  return values.map((value) => inspect(value)).join(" ");
}

function atLevel(level) {
  return (...values) => native.log(level, format(values));
}

const [debug, info, warn, error] = [0, 1, 2, 3].map(atLevel);

export const console = {
  debug,
  info,
  warn,
  error,
  log: info,
  dir: info,
  table: info,
  trace: debug,
  assert(holds, ...values) {
    if (!holds) error("Assertion failed:", ...values);
  },
};
