// This error handler sets unreadable records aside, and stops on any other failure.
import { Decision, Failure, Record, onError } from "wasmstreams";

export * from "wasmstreams/handler";

onError((record: Record, failure: Failure): Decision => {
  return failure.stage == "deserialize" ? Decision.DeadLetter : Decision.Stop;
});
