"""What a script may import. plugins/sdk/python/wasmstreams.pyi describes each name."""

from _wasmstreams import Record, Store, to_json, to_key

from ._context import DELETE, Context, Failure
from ._values import Document

# Only the stubs tell these apart.
Timer = Tick = Entry = Record
GlobalStore = Store
Clock = Decision = str

__all__ = [
    "DELETE",
    "Clock",
    "Context",
    "Decision",
    "Document",
    "Entry",
    "Failure",
    "GlobalStore",
    "Record",
    "Store",
    "Tick",
    "Timer",
    "to_json",
    "to_key",
]
