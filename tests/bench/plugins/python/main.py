"""Adds its customer's running totals to each order. ../../quix/main.py does the same."""

from wasmstreams import Context, Record


def process(record: Record, ctx: Context) -> None:
    order, store = record.value, ctx.store("totals")
    totals = store.get(record.key) or {"orders": 0, "revenue": 0}
    totals["orders"] += 1
    totals["revenue"] += order["amount"] * order["quantity"]
    store.put(record.key, totals)
    order["totals"] = totals
    ctx.emit(record)
