// This error handler sets unreadable records aside, and stops on any other failure.
import type { Decision, Failure } from "wasmstreams";

export function handleError(failure: Failure): Decision {
  return failure.stage === "deserialize" ? "dead-letter" : "stop";
}
