"""The conformance guest for Python. ../../doc.go says what it must do."""

import math
from collections.abc import Callable
from typing import Any

from wasmstreams import (
    DELETE,
    Clock,
    Context,
    Decision,
    Document,
    Entry,
    Failure,
    GlobalStore,
    Record,
    Tick,
    Timer,
    to_json,
    to_key,
)

CLOCKS: list[Clock] = ["stream", "wall", "watermark"]
LEVELS: list[Any] = ["debug", "info", "warning", "error"]

MANIFEST = {
    "keys": "changed",
    "key_path": ["a", "b"],
    "takes": "events",
    "gives": "table",
    "outputs": [],
    "global": "results",
    "keeps_time": True,
    "delay": 5,
    "any_order": True,
    "silent_timers": True,
    "key_from": "a.b, in capitals",
    "stores": [
        {
            "by": "path",
            "path": ["id"],
            "access": "exclusive",
            "layout": "notes",
            "history": 7,
            "meaning": {"window": "size 1h", "field größe": "max(größe)"},
        },
        {"by": "path", "path": [], "meaning": {}},
    ],
}
TABLE_MANIFEST = {"takes": "changes", "gives": "table", "rows": "named", "keeps_table": True, "needs_values": True}


def init(ctx: Context) -> None:
    most = ctx.config.get("limits", {}).get("max", 0)
    if not isinstance(most, int):
        ctx.refuse("limits.max", "must be an integer")
    elif most < 0:
        ctx.refuse("limits.max", "must not be negative")
    if ctx.role != "processor":
        return
    ctx.store("notes")
    ctx.global_store("rates")
    if every := ctx.config.get("every"):
        ctx.schedule("stream", every)
        ctx.schedule("wall", every)
    if idle := ctx.config.get("idle"):
        ctx.watermark_idle(idle)
    if ctx.config.get("declare"):
        ctx.declare(MANIFEST)
    if ctx.config.get("table"):
        ctx.declare(TABLE_MANIFEST)


def present(value: Any) -> Any:
    """For a value that is known not to be a tombstone."""
    return Document(None) if value is None else value


def rebuild(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: rebuild(item) for name, item in value.items()}
    if isinstance(value, list):
        return [rebuild(item) for item in value]
    return value


def pick(value: Any) -> float:
    price = value["items"][1]["price"]
    if isinstance(price, str) or not math.isfinite(price):
        raise ValueError("expected a number that fits a float")
    return float(price)


def process(record: Record, ctx: Context) -> None:
    def answer(value: Any) -> None:
        ctx.emit(value=value, headers=None)

    notes, rates, absent = ctx.store("notes"), ctx.global_store("rates"), object()
    match op := (record.header("op") or b"").decode():
        case "":
            ctx.emit(record)
        case "describe":
            names = ("parent", "topic", "partition", "offset", "stream_time", "wall_time")
            answer({name: getattr(record, name) for name in names})
        case "setup":
            answer({"plugin": ctx.plugin, "node": ctx.node, "config": ctx.config})
        case "copy":
            record.timestamp += 1
            record.headers = [header for header in record.headers if header[0] != "op"]
            record.headers.append(("copied", b"yes"))
            ctx.emit(key=record.key, value=None if record.is_tombstone else present(record.value))
        case "put":
            notes.put(record.key, None if record.is_tombstone else present(record.value))
        case "delete":
            notes.delete(record.key or "")
        case "get" | "global_get":
            found = (notes if op == "get" else rates).get(record.key, absent)
            answer(None if found is absent else present(found))
        case "fail":
            notes.put(record.key, record.value)
            ctx.emit(record)
            raise ValueError(record.value.decode() if isinstance(record.value, bytes) else record.value)
        case "panic":
            raise RuntimeError(record.value.decode())
        case "bug":
            ctx.emit(record, output=(record.key or "")[99])
        case "old" if record.old:
            ctx.emit(record.old)
        case "old":
            answer(b"new" if record.is_change else b"event")
        case "row":
            ctx.emit(record, row=record.value)
            ctx.settle(record.key, record.value)
        case "resume":
            answer(record.resumed_at and record.resumed_at.encode(errors="surrogateescape"))
            ctx.resume_at(record.value)
        case "json":
            answer(to_json(record).encode())
        case "key":
            ctx.emit(key=to_key(record), value=None, headers=None)
        case "rebuild":
            answer(Document(rebuild(record.value)))
        case "pick":
            answer(pick(record.value))
        case _:
            run_with_arguments(op, record.value, answer, ctx)


def emit_all(store: GlobalStore, arguments: Any, ctx: Context) -> None:
    for key, value in store.scan(arguments["from"], arguments["to"], reverse=arguments["reverse"]):
        ctx.emit(key=key, value=present(value), headers=None)


def run_with_arguments(op: str, arguments: Any, answer: Callable[[Any], None], ctx: Context) -> None:
    match op:
        case "fan_out":
            for number in range(arguments["count"]):
                answer(number)
        case "route":
            ctx.emit(output=arguments["output"], topic=arguments["topic"])
        case "scan":
            emit_all(ctx.store("notes"), arguments, ctx)
        case "global_scan":
            emit_all(ctx.global_store("rates"), arguments, ctx)
        case "timer_set":
            ctx.set_timer(CLOCKS[arguments["clock"]], arguments["due"], ctx.record.key)
        case "timer_cancel":
            ctx.cancel_timer(CLOCKS[arguments["clock"]], arguments["due"], ctx.record.key)
        case "watermark":
            answer(ctx.advance_watermark(arguments["time"]))
        case "highest":
            answer(ctx.highest_watermark())
        case "zone":
            offset = ctx.zone_offset(ctx.record.key or "", arguments["time"])
            answer(-1 if offset is None else offset)
        case "schedule_cancel":
            ctx.cancel_schedule(arguments["schedule"])
        case "log":
            ctx.log(arguments["text"], LEVELS[arguments["level"]])
        case "measure":
            ctx.count("seen", arguments["counter"])
            ctx.gauge("level", arguments["gauge"])
        case "schema":
            answer(ctx.schema(arguments)["schema"].encode())
        case _:
            raise ValueError(f"unknown op {op}")


def on_timer(timer: Timer, ctx: Context) -> None:
    ctx.emit(value={"clock": CLOCKS.index(timer.clock)})


def on_punctuation(tick: Tick, ctx: Context) -> None:
    ctx.emit(key=None, value={"schedule": tick.schedule})


def deserialize(data: bytes, ctx: Context) -> Any:
    if data == b"bad":
        raise ValueError("cannot read that")
    return DELETE if data == b"gone" else {"topic": ctx.topic, "part": ctx.part, "data": data}


def serialize(value: Any, ctx: Context) -> bytes:
    if value == b"bad":
        raise ValueError("cannot write that")
    body = value if isinstance(value, bytes) else to_json(value).encode()
    return ctx.record.topic.encode() + b":" + body


def handle_error(failure: Failure, record: Record, ctx: Context) -> Decision:
    ctx.log(
        f"handling {failure.stage}|{failure.kind}|{failure.node}|{failure.plugin}|{record.offset}|{failure.message}"
    )
    return "stop" if record.key == "stop" else "dead-letter" if record.key == "dead" else "skip"


def migrate(entry: Entry, ctx: Context) -> Any:
    if entry.key == "bad":
        raise ValueError("cannot migrate that")
    if entry.key == "gone":
        return DELETE
    if isinstance(entry.value, bytes):
        return entry.value
    return {"store": ctx.stores[0], "key": entry.key, "old": entry.value, "from": entry.version, "to": ctx.version}
