// Logs, metrics and schemas.
import { utf8 } from "./bytes";
import { Doc, open } from "./document";
import { fail } from "./fault";
import * as host from "./host";

export enum Level { Debug, Info, Warning, Error }

const FIRST_SCHEMA_BUFFER = 4 << 10;

/** `console.log` and its kin come here too. */
export function log(level: Level, line: string): void {
  const bytes = utf8(line);
  host.log(level, bytes.dataStart, bytes.length);
}

export function addToCounter(name: string, amount: i64 = 1): void {
  const bytes = utf8(name);
  host.counterAdd(bytes.dataStart, bytes.length, amount);
}

export function setGauge(name: string, value: f64): void {
  const bytes = utf8(name);
  host.gaugeSet(bytes.dataStart, bytes.length, value);
}

/**
 * Looks up a schema, by a request such as `{"id": 7}`. Null means that the record
 * has failed. If the registry has only not answered yet, the host tries it again.
 */
export function getSchema(request: Doc): Doc | null {
  const asked = request.encoded;
  let buffer: Uint8Array;
  let len = FIRST_SCHEMA_BUFFER;
  do {
    buffer = new Uint8Array(len);
    len = host.schemaGet(asked.dataStart, asked.length, buffer.dataStart, buffer.length);
  } while (len > buffer.length);
  if (len < 0) {
    fail("the schema registry has not answered yet");
    return null;
  }
  const answer = open(buffer.subarray(0, len));
  if (!answer.get("error").present) return answer;
  fail(answer.get("error").asString());
  return null;
}
