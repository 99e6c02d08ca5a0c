"""This processor counts the records of each key."""

from wasmstreams import Context, Record


def process(record: Record, ctx: Context) -> None:
    counts = ctx.store("counts")
    tally = counts.get(record.key, {"count": 0})
    tally["count"] += 1
    counts.put(record.key, tally)
    ctx.emit(record, value=tally)
