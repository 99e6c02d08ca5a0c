// URL and URLSearchParams. This part is bundled by itself, and loaded only for a script that uses it.
//
// The standard's reference parser takes a millisecond for each address here. So an address that is
// plainly in its normal form already is only split, and that parser gets the rest.
import { URLSearchParams as ReferenceParams, URL as ReferenceURL } from "whatwg-url";

const normalForm =
  /^(https?:)\/\/((?:[a-z\d-]+\.)*[a-z][a-z\d-]*)(?::([1-9]\d{0,3}))?(\/[\w.~!$&'()*+,;=:@%/-]*)?(\?[\w.~!$&()*+,;=:@%/?[\]-]+)?(#[\w.~!$&'()*+,;=:@%/?-]+)?$/;

function split(text) {
  const match = normalForm.exec(text);
  if (!match) return null;
  const [, protocol, hostname, port = "", pathname = "/", search = "", hash = ""] = match;
  const hasDotSegment = pathname.includes("/.") || pathname.includes("/%2");
  if (hasDotSegment || hostname.includes("xn--") || port === "80" || port === "443") return null;
  const host = port ? `${hostname}:${port}` : hostname;
  const origin = `${protocol}//${host}`;
  return {
    href: origin + pathname + search + hash,
    origin,
    protocol,
    username: "",
    password: "",
    host,
    hostname,
    port,
    pathname,
    search,
    hash,
  };
}

function textOf(value) {
  return `${value}`.toWellFormed();
}

function decodePart(part) {
  const spaced = part.includes("+") ? part.replaceAll("+", " ") : part;
  return spaced.includes("%") ? decodeURIComponent(spaced) : spaced;
}

function encodePart(part) {
  return encodeURIComponent(part).replace(/%20|[!'()~]/g, (found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function parseQuery(query) {
  const pairs = [];
  try {
    for (const pair of (query[0] === "?" ? query.slice(1) : query).split("&")) {
      const at = pair.indexOf("=");
      if (pair) pairs.push(at < 0 ? [decodePart(pair), ""] : [decodePart(pair.slice(0, at)), decodePart(pair.slice(at + 1))]);
    }
  } catch {
    // The standard forgives a broken escape, and decodeURIComponent does not.
    return [...new ReferenceParams(query)];
  }
  return pairs;
}

// Gives parameters the query of their URL, and a function to call when they change.
let link;

class URLSearchParams {
  #pairs;
  #onChange;

  static {
    link = (params, query, onChange) => {
      params.#pairs = parseQuery(query);
      params.#onChange = onChange;
      return params;
    };
  }

  constructor(query = undefined) {
    if (query === undefined) this.#pairs = [];
    else this.#pairs = typeof query === "string" ? parseQuery(textOf(query)) : [...new ReferenceParams(query)];
  }

  #change(pairs) {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }

  get size() {
    return this.#pairs.length;
  }

  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name) {
    const wanted = textOf(name);
    const values = [];
    for (const pair of this.#pairs) if (pair[0] === wanted) values.push(pair[1]);
    return values;
  }

  has(name, value) {
    return value === undefined ? this.get(name) !== null : this.getAll(name).includes(textOf(value));
  }

  append(name, value) {
    this.#change([...this.#pairs, [textOf(name), textOf(value)]]);
  }

  set(name, value) {
    const added = [textOf(name), textOf(value)];
    const first = this.#pairs.findIndex((pair) => pair[0] === added[0]);
    const others = this.#pairs.filter((pair) => pair[0] !== added[0]);
    this.#change(others.toSpliced(first < 0 ? others.length : first, 0, added));
  }

  delete(name, value) {
    this.#change(this.#pairs.filter((pair) => pair[0] !== textOf(name) || (value !== undefined && pair[1] !== textOf(value))));
  }

  sort() {
    this.#change(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : Number(a > b))));
  }

  *entries() {
    for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]];
  }

  *keys() {
    for (const [name] of this) yield name;
  }

  *values() {
    for (const [, value] of this) yield value;
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  toString() {
    return this.#pairs.map((pair) => pair.map(encodePart).join("=")).join("&");
  }
}

class URL {
  // What split gave, or a ReferenceURL.
  #parts;
  #params;

  static {
    for (const name of ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"]) {
      Object.defineProperty(URL.prototype, name, {
        get() {
          return this.#parts[name];
        },
        set(value) {
          this.#set(name, value);
          if (this.#params) this.#link(this.#params, name === "search" ? textOf(value) : this.search);
        },
        enumerable: true,
      });
    }
  }

  constructor(url, base = undefined) {
    this.#parts = (base === undefined && split(`${url}`)) || new ReferenceURL(url, base);
  }

  static parse(url, base) {
    try {
      return new URL(url, base);
    } catch {
      return null;
    }
  }

  static canParse(url, base) {
    return URL.parse(url, base) !== null;
  }

  #set(name, value) {
    if (!(this.#parts instanceof ReferenceURL)) this.#parts = new ReferenceURL(this.#parts.href);
    this.#parts[name] = value;
  }

  #link(params, query) {
    return link(params, query, (changed) => this.#set("search", changed));
  }

  get searchParams() {
    this.#params ??= this.#link(new URLSearchParams(), this.search);
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}

Object.assign(globalThis, { URL, URLSearchParams });
