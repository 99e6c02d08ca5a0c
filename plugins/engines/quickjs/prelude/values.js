// Values that are more than plain data.
import { native } from "./native.js";
import { Decimal, exactDocument } from "./numbers.js";
import { bytesOf } from "./text.js";

export function Document() {
  throw new TypeError("make a Document with Document.from(value)");
}
Document.from = native.documentFrom;
Document.prototype = native.documentPrototype;

/** Turns a value that the C code does not know into one that it does, much as JSON.stringify would. */
export function plain(value) {
  if (typeof value === "bigint" || value instanceof Decimal) return exactDocument(value);
  if (value === null || ["string", "number", "boolean"].includes(typeof value)) return value;
  if (typeof value !== "object") throw new TypeError(`a value cannot hold something of the type ${typeof value}`);
  if (value instanceof Date && Number.isNaN(value.getTime())) throw new RangeError("a value cannot hold an invalid Date");
  if (value instanceof Promise) throw new TypeError("a value cannot hold a promise: await it");
  const json = typeof value.toJSON === "function" ? value.toJSON() : value;
  if (json !== value) return json;
  if (value instanceof ArrayBuffer || value instanceof DataView) return bytesOf(value);
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (value instanceof String || value instanceof Number || value instanceof Boolean) return value.valueOf();
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [native.keyText(key), item]));
  return Symbol.iterator in value ? [...value] : { ...value };
}

export function structuredClone(original) {
  const copies = new Map();
  const clone = (value) => {
    if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`a ${typeof value} cannot be cloned`);
    if (typeof value !== "object" || value === null || value instanceof Decimal || value instanceof Document) return value;
    if (copies.has(value)) return copies.get(value);
    if (value instanceof Date || value instanceof RegExp) return new value.constructor(value);
    if (value instanceof DataView) return new DataView(bytesOf(value).slice().buffer);
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.slice();
    if (value instanceof Error) return new Error(value.message);
    const copy = value instanceof Map ? new Map() : value instanceof Set ? new Set() : Array.isArray(value) ? new Array(value.length) : {};
    copies.set(value, copy);
    if (value instanceof Map) for (const [key, item] of value) copy.set(clone(key), clone(item));
    if (value instanceof Set) for (const item of value) copy.add(clone(item));
    for (const [name, item] of Object.entries(value)) {
      Object.defineProperty(copy, name, { value: clone(item), writable: true, enumerable: true, configurable: true });
    }
    return copy;
  };
  return clone(original);
}
