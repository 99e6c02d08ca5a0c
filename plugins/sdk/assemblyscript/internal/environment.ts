// What the standard library would import from JavaScript. asconfig.json puts
// these in its place.
import * as host from "./host";
import { Level, log as logAt } from "./services";

// Lazy, since other files may abort before this one has run.
@lazy const MESSAGE_SIZE = 4096;
@lazy const message = memory.data(MESSAGE_SIZE);

function append(len: i32, part: string): i32 {
  const units = min(part.length, (MESSAGE_SIZE - len) / 3);
  return len + <i32>String.UTF8.encodeUnsafe(changetype<usize>(part), units, message + len);
}

function appendNumber(len: i32, value: u32): i32 {
  if (value >= 10) len = appendNumber(len, value / 10);
  if (len == MESSAGE_SIZE) return len;
  store<u8>(message + len, 0x30 + (value % 10));
  return len + 1;
}

// Serves `throw` and `assert`. It allocates nothing, since the allocator calls it too.
@global
export function wasmstreams_abort(text: string | null = null, file: string | null = null, line: u32 = 0, column: u32 = 0): void {
  let len = append(0, text ? text : "assertion failed");
  if (file) {
    len = append(append(append(len, " ("), file), ":");
    len = append(appendNumber(len, line), ":");
    len = append(appendNumber(len, column), ")");
  }
  host.trap(message, len);
  unreachable();
}

@global
export function wasmstreams_trace(text: string, n: i32 = 0, a0: f64 = 0, a1: f64 = 0, a2: f64 = 0, a3: f64 = 0, a4: f64 = 0): void {
  logAt(Level.Debug, n > 0 ? `${text} ${[a0, a1, a2, a3, a4].slice(0, n).join(", ")}` : text);
}

@global
export function wasmstreams_seed(): f64 {
  host.randomGet(message, sizeof<f64>());
  return load<f64>(message);
}

@global
export namespace wasmstreams_console {
  export function debug(text: string = ""): void { logAt(Level.Debug, text); }
  export function log(text: string = ""): void { logAt(Level.Info, text); }
  export function info(text: string = ""): void { logAt(Level.Info, text); }
  export function warn(text: string = ""): void { logAt(Level.Warning, text); }
  export function error(text: string = ""): void { logAt(Level.Error, text); }
}
