"""Adds up each shop's sales for each day of its own calendar, to the cent.

Tills write the time in many forms, with or without an offset. The package dateutil reads them all.
"""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from wasmstreams import Context, Record

manifest = {"keys": "kept", "takes": "events", "gives": "events", "needs_values": True}


def init(ctx: Context) -> None:
    for shop, zone in ctx.config["zones"].items():
        if zone not in available_timezones():
            ctx.refuse(f"zones.{shop}", f"{zone} is not a time zone; write one like Europe/Berlin")


def local_day(text: str, zone: ZoneInfo) -> str:
    # dateutil fills in what the text lacks. Two different fillings show whether it had to.
    time, other = (parser.parse(text, default=datetime(n, n, n)) for n in (1, 3))
    if time != other:
        raise ValueError(f"{text!r} is not a whole date")
    return (time.astimezone(zone) if time.tzinfo else time).date().isoformat()


def process(record: Record, ctx: Context) -> None:
    shop, sale = record.key, record.value
    day = local_day(sale["time"], ZoneInfo(ctx.config["zones"][shop]))

    totals = ctx.store("totals")
    total = totals.get(f"{shop}/{day}", {"day": day, "sales": 0, "revenue": Decimal("0.00")})
    total["sales"] += 1
    total["revenue"] += Decimal(str(sale["amount"]))
    totals.put(f"{shop}/{day}", total)
    ctx.emit(record, value=total)
