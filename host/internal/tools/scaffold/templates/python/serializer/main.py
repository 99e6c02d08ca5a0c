"""This serializer writes lines of the form "LEVEL MESSAGE"."""

from wasmstreams import Context


def serialize(value: dict[str, str], ctx: Context) -> str:
    return value["level"] + " " + value["message"]
