"""The ctx that a script's functions get."""

import _wasmstreams as host

CLOCKS = ("stream", "wall", "watermark")
LEVELS = ("debug", "info", "warning", "error")

DELETE = object()


def number_of(name, names):
    if name not in names:
        raise ValueError(f"{name!r} is not one of {', '.join(names)}")
    return names.index(name)


class Failure:
    def __init__(self, stage, kind, message, node, plugin):
        self.stage, self.kind, self.message, self.node, self.plugin = stage, kind, message, node, plugin

    def __repr__(self):
        return f"Failure({vars(self)})"


class Context:
    def __init__(self, setup):
        self.config, self.role = setup["config"], setup["role"]
        self.plugin, self.node = setup["plugin"], setup["node"]
        self.part, self.topic, self.version = setup.get("part"), setup.get("topic"), setup.get("version")
        self.parents = setup.get("parents") or []
        self.stores = setup.get("stores") or []
        self.globals = setup.get("globals") or []
        self._stores = {name: host.Store(i, False) for i, name in enumerate(self.stores)}
        self._globals = {name: host.Store(i, True) for i, name in enumerate(self.globals)}

    advance_watermark = host.advance_watermark
    cancel_schedule = host.cancel_schedule
    declare = host.declare
    emit = host.emit
    gauge = host.gauge
    highest_watermark = host.highest_watermark
    refuse = host.refuse
    resume_at = host.resume_at
    schema = host.schema
    watermark_idle = host.watermark_idle
    zone_offset = host.zone_offset

    @property
    def record(self):
        return host.current_record()

    def store(self, name):
        try:
            return self._stores[name]
        except KeyError:
            raise LookupError(f"the node has no store {name!r}: add it to the node's stores") from None

    def global_store(self, name):
        try:
            return self._globals[name]
        except KeyError:
            raise LookupError(f"the node has no global {name!r}: add it to the node's globals") from None

    def settle(self, key, row=None):
        host.settle(key, row)

    def set_timer(self, clock, due, key):
        host.timer(True, number_of(clock, CLOCKS), due, key)

    def cancel_timer(self, clock, due, key):
        host.timer(False, number_of(clock, CLOCKS), due, key)

    def schedule(self, clock, interval):
        return host.schedule(number_of(clock, CLOCKS[:2]), interval)

    def count(self, name, amount=1):
        host.count(name, amount)

    def log(self, text, level="info"):
        host.log(number_of(level, LEVELS), str(text))
