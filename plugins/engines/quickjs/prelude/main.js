// What every script starts with: its globals, and the hooks that the C code calls.
import { console } from "./console.js";
import { decision, newContext, start } from "./context.js";
import { crypto } from "./crypto.js";
import { describe, throwUnhandled, trackRejection } from "./errors.js";
import { Headers, headerList } from "./headers.js";
import { native } from "./native.js";
import { Decimal, decimal, integer } from "./numbers.js";
import { TextDecoder, TextEncoder } from "./text.js";
import { Document, plain, structuredClone } from "./values.js";

const urlClasses = ["URL", "URLSearchParams"];

function defineGlobal(name, value) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

function loadUrl() {
  for (const name of urlClasses) defineGlobal(name, undefined);
  native.loadUrl();
}

const globals = { console, crypto, structuredClone, Decimal, Document, Headers, TextDecoder, TextEncoder };
for (const [name, value] of Object.entries(globals)) defineGlobal(name, value);
for (const name of urlClasses) {
  const get = () => {
    loadUrl();
    return globalThis[name];
  };
  Object.defineProperty(globalThis, name, { get, set: (value) => defineGlobal(name, value), configurable: true });
}

// The user's own line may lie below many of a package's.
Error.stackTraceLimit = 50;

Object.assign(native.hooks, {
  decimal,
  decision,
  describe,
  headerList,
  integer,
  loadUrl,
  newContext,
  plain,
  start,
  throwUnhandled,
  trackRejection,
});
