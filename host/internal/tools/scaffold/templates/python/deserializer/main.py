"""This deserializer reads lines of the form "LEVEL MESSAGE"."""

from wasmstreams import Context


def deserialize(data: bytes, ctx: Context) -> dict[str, str]:
    level, space, message = data.decode().partition(" ")
    if not space:
        raise ValueError("want LEVEL MESSAGE")
    return {"level": level, "message": message}
