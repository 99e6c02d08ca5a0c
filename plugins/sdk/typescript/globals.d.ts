// What scripts have beside the language itself. Leave "DOM" out of "lib" in tsconfig.json.

/** An exact decimal number. It does no arithmetic, and refuses to become a number unasked. */
declare class Decimal {
  constructor(text: string | number | bigint);
  toString(): string;
  /** The nearest number. */
  toNumber(): number;
}

/** A value that stays encoded. It can be emitted, stored, or put into another value. */
declare class Document {
  private constructor();
  /** Here null and a Uint8Array are documents too, and not a tombstone and raw bytes. */
  static from(value: unknown): Document;
  value(): unknown;
  /** As JSON, with every digit. */
  json(): string;
  /** The text form that it has as a key. */
  key(): string | null;
}

type HeaderValue = string | Uint8Array | number | bigint | boolean | null;
type HeadersInit = Iterable<readonly [string, HeaderValue]> | { [name: string]: HeaderValue };

/** Kafka's headers: names may repeat, their case matters, and their order is kept. */
declare class Headers implements Iterable<[string, string | null]> {
  constructor(headers?: HeadersInit);
  /** The last value of that name. */
  get(name: string): string | null | undefined;
  getBytes(name: string): Uint8Array | null | undefined;
  getAll(name: string): (string | null)[];
  has(name: string): boolean;
  set(name: string, value: HeaderValue): void;
  append(name: string, value: HeaderValue): void;
  delete(name: string): void;
  [Symbol.iterator](): Iterator<[string, string | null]>;
}

declare const console: {
  [level in "debug" | "log" | "info" | "warn" | "error"]: (...values: unknown[]) => void;
} & { assert(holds: unknown, ...values: unknown[]): void };

declare const crypto: {
  getRandomValues<Values extends ArrayBufferView>(values: Values): Values;
  randomUUID(): string;
};

declare function structuredClone<Value>(value: Value): Value;
declare function queueMicrotask(task: () => void): void;
declare function atob(base64: string): string;
declare function btoa(bytes: string): string;

declare class TextEncoder {
  readonly encoding: "utf-8";
  encode(text?: string): Uint8Array;
  encodeInto(text: string, destination: Uint8Array): { read: number; written: number };
}

declare class TextDecoder {
  constructor(label?: "utf-8" | "utf8", options?: { fatal?: boolean; ignoreBOM?: boolean });
  readonly encoding: "utf-8";
  decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string;
}

declare class URL {
  constructor(url: string | URL, base?: string | URL);
  static canParse(url: string, base?: string): boolean;
  static parse(url: string, base?: string): URL | null;
  href: string;
  readonly origin: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  readonly searchParams: URLSearchParams;
  hash: string;
  toJSON(): string;
}

declare class URLSearchParams implements Iterable<[string, string]> {
  constructor(query?: string | Iterable<readonly [string, string]> | { [name: string]: string });
  readonly size: number;
  get(name: string): string | null;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string, value?: string): void;
  sort(): void;
  forEach(visit: (value: string, name: string) => void): void;
  keys(): IterableIterator<string>;
  values(): IterableIterator<string>;
  entries(): IterableIterator<[string, string]>;
  [Symbol.iterator](): IterableIterator<[string, string]>;
}
