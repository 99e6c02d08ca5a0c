"""This error handler sets unreadable records aside, and stops on any other failure."""

from wasmstreams import Context, Decision, Failure, Record


def handle_error(failure: Failure, record: Record, ctx: Context) -> Decision:
    return "dead-letter" if failure.stage == "deserialize" else "stop"
