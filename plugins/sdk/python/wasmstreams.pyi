"""The types of a wasmstreams script, for editors and type checkers.

A script defines any of these functions:

    def init(ctx: Context) -> None
    def process(record: Record, ctx: Context) -> None
    def on_timer(timer: Timer, ctx: Context) -> None
    def on_punctuation(tick: Tick, ctx: Context) -> None
    def deserialize(data: bytes, ctx: Context) -> Any
    def serialize(value: Any, ctx: Context) -> bytes | str
    def handle_error(failure: Failure, record: Record, ctx: Context) -> Decision
    def migrate(entry: Entry, ctx: Context) -> Any

As a value, None is a tombstone, bytes are raw, and anything else is a document.
But deserialize, serialize and migrate may not return None. For a tombstone, they return DELETE.
Times are milliseconds since the Unix epoch.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, Literal, TypeAlias

Clock: TypeAlias = Literal["stream", "wall", "watermark"]
Decision: TypeAlias = Literal["stop", "skip", "dead-letter"]

# What is not str or bytes becomes JSON with sorted fields. None is the null key, which stores and timers refuse.
_Key: TypeAlias = str | bytes | int | float | list[Any] | tuple[Any, ...] | dict[str, Any] | None
_Headers: TypeAlias = Mapping[str, str | bytes | None] | Iterable[tuple[str, str | bytes | None]] | None

DELETE: Final[Any]
"""Returned by migrate, deletes the entry. Returned by deserialize or serialize, gives a tombstone."""

def to_json(value: Any) -> str:
    """Returns the value as the json format writes it, with every digit. A record stands for its value."""

def to_key(value: _Key | Record) -> str | None:
    """Returns the value, or that of a record, in the text form of a key."""

class Document:
    """Makes None the document null, and bytes a document, where they would be a tombstone and raw."""

    value: Any
    def __init__(self, value: Any) -> None: ...

class Record:
    """The key, value, headers and timestamp can be set. What is left alone is emitted as it came."""

    key: str | None
    value: Any
    headers: list[tuple[str, bytes | None]]
    timestamp: int
    def header(self, name: str) -> bytes | None:
        """Returns the value of the last header of that name."""
    @property
    def key_bytes(self) -> bytes | None: ...
    @property
    def is_tombstone(self) -> bool:
        """Tells a tombstone from the document null. The value of both is None."""
    @property
    def topic(self) -> str:
        """With partition and offset, names the input record that caused this one."""
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def parent(self) -> str | None:
        """The entry of the node's `from` that sent it."""
    @property
    def stream_time(self) -> int:
        """It is -1 when there is none."""
    @property
    def wall_time(self) -> int: ...
    @property
    def is_change(self) -> bool:
        """Whether it changes a table's row. Only a script that takes changes gets those."""
    @property
    def old(self) -> Record | None:
        """The row that a change replaces or deletes."""
    @property
    def resumed_at(self) -> str | None:
        """What was last given to resume_at for this record."""

class Timer(Record):
    """Its timestamp is the time that it was due."""

    @property
    def clock(self) -> Clock: ...

class Tick(Record):
    """Its timestamp is the clock's reading."""

    @property
    def schedule(self) -> int: ...

class Entry:
    """An entry of a store that is to be migrated."""

    key: str
    value: Any
    @property
    def version(self) -> int:
        """The version that it is at, which may be more than one below ctx.version."""

class Failure:
    stage: Literal["deserialize", "timestamp", "process", "serialize", "produce"]
    kind: Literal["error", "trap", "timeout", "limit"]
    message: str
    node: str
    plugin: str

class GlobalStore:
    def get(self, key: _Key, default: Any = None, /) -> Any:
        """Returns a copy of the value. To change a store's entry, put it again."""
    def scan(
        self, start: _Key = None, stop: _Key = None, *, prefix: str | bytes = "", reverse: bool = False
    ) -> Iterator[tuple[str, Any]]:
        """Visits start <= key < stop in the order of the keys' bytes. It may miss writes made ahead of it."""

class Store(GlobalStore):
    def put(self, key: _Key, value: Any, /) -> None:
        """Putting None deletes."""
    def delete(self, key: _Key, /) -> None: ...

class Context:
    config: dict[str, Any]
    role: Literal["processor", "deserializer", "serializer", "handler", "migration"]
    plugin: str
    node: str
    part: Literal["key", "value"] | None
    """What a format converts."""
    topic: str | None
    """The topic of a format's source or sink."""
    version: int | None
    """The version that a migration brings entries to."""
    parents: list[str]
    stores: list[str]
    globals: list[str]
    @property
    def record(self) -> Record:
        """The record that the script was called for, in every role."""
    def emit(
        self,
        record: Record = ...,
        *,
        key: _Key = ...,
        value: Any = ...,
        headers: _Headers = ...,
        timestamp: int = ...,
        output: str | None = None,
        topic: str | None = None,
        row: _Key = None,
    ) -> None:
        """Sends a record on, by default the current one, with the given fields in place of its own.

        Output is a named output, topic is for a sink with `topics`, and row names a row of a table.
        """
    def settle(self, key: _Key, row: _Key = None) -> None:
        """Says that a row of the table will never change again."""
    def resume_at(self, position: _Key, /) -> None:
        """Asks for the current record again, to answer it in instalments. Return after calling it."""
    def store(self, name: str) -> Store: ...
    def global_store(self, name: str) -> GlobalStore: ...
    def set_timer(self, clock: Clock, due: int, key: _Key) -> None:
        """Timers are kept with the node's first store, so it must name one."""
    def cancel_timer(self, clock: Clock, due: int, key: _Key) -> None: ...
    def cancel_schedule(self, schedule: int, /) -> None: ...
    def advance_watermark(self, time: int, /) -> int:
        """Raises the watermark as far as progress allows, and returns it."""
    def highest_watermark(self) -> int:
        """Returns the highest time given to advance_watermark, or the watermark if that is higher."""
    def zone_offset(self, zone: str, time: int, /) -> int | None:
        """Returns how far a zone's clocks are ahead of UTC, or None for an unknown zone."""
    def log(self, text: object, level: Literal["debug", "info", "warning", "error"] = "info") -> None: ...
    def count(self, name: str, amount: int = 1) -> None: ...
    def gauge(self, name: str, value: float, /) -> None: ...
    def schema(self, request: dict[str, Any], /) -> dict[str, Any]:
        """Looks up a schema, as in {"id": 7}. Raises LookupError if there is none."""

    # Only for init.
    def declare(self, manifest: dict[str, Any], /) -> None:
        """Takes the fields of the ABI's manifest. A dict named manifest in the script does the same."""
    def refuse(self, path: str | None, message: str, /) -> None:
        """Refuses the config. The path is dotted, as in "limits.max"."""
    def schedule(self, clock: Literal["stream", "wall"], interval: int) -> int:
        """Asks for on_punctuation each interval, and returns the schedule's number."""
    def watermark_idle(self, after: int, /) -> None:
        """Lets the host raise the watermark when the node has had no input for so long."""
