// A record's headers. The C code reads and writes the list, which has pairs of name and value.
import { native } from "./native.js";

export function headerList(given) {
  if (typeof given !== "object") throw new TypeError("headers are a Headers, an object, or a list of pairs");
  const pairs = given === null ? [] : Symbol.iterator in given ? [...given] : Object.entries(given);
  return pairs.map(([name, value]) => header(name, value));
}

function header(name, value) {
  if (value === undefined) throw new TypeError(`the header ${name} is undefined; for one with no value, give null`);
  return [String(name), native.keyText(value)];
}

export function Headers(given = null) {
  this.list = headerList(given);
}

const methods = {
  get(name) {
    return this.list.findLast((pair) => pair[0] === name)?.[1];
  },
  getAll(name) {
    return this.list.filter((pair) => pair[0] === name).map((pair) => pair[1]);
  },
  getBytes(name) {
    const value = this.get(name);
    return typeof value === "string" ? native.keyBytes(value) : value;
  },
  has(name) {
    return this.get(name) !== undefined;
  },
  append(name, value) {
    this.list.push(header(name, value));
  },
  set(name, value) {
    this.delete(name);
    this.append(name, value);
  },
  delete(name) {
    this.list = this.list.filter((pair) => pair[0] !== name);
  },
  [Symbol.iterator]() {
    return this.list.values();
  },
};

Headers.prototype = Object.assign(native.headersPrototype, methods);
