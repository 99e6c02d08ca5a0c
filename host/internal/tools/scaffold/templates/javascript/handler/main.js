// This error handler sets unreadable records aside, and stops on any other failure.

/**
 * @param {import("wasmstreams").Failure} failure
 * @returns {import("wasmstreams").Decision}
 */
export function handleError(failure) {
  return failure.stage === "deserialize" ? "dead-letter" : "stop";
}
