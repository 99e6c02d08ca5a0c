"""Loads the script, once for each instance."""

import builtins
import gc
import io
import posix
import sys

from _frozen_importlib import BuiltinImporter, FrozenImporter, module_from_spec

from . import _bundle
from ._context import DELETE, Context, Failure

RECURSION_LIMIT = 5000
# In the order that engine.c takes them.
FUNCTIONS = ("process", "on_timer", "on_punctuation", "deserialize", "serialize", "handle_error", "migrate")


class Output(io.RawIOBase):
    """CPython opens no stream that it cannot stat, and the host lets it stat nothing."""

    def __init__(self, descriptor):
        self.descriptor = descriptor

    def writable(self):
        return True

    def write(self, data):
        return posix.write(self.descriptor, data)


def open_output(descriptor):
    return io.TextIOWrapper(io.BufferedWriter(Output(descriptor)), "utf-8", "backslashreplace", line_buffering=True)


def run_main(file):
    importer = _bundle.Importer()
    sys.meta_path[:] = [BuiltinImporter, FrozenImporter, importer]
    # Not "__main__", so that what the file keeps for a run by hand stays out of it.
    script = sys.modules["__script__"] = module_from_spec(importer.spec("__script__", file))
    importer.exec_module(script)
    return script


def load(setup, code):
    _bundle.files.update(code["files"])
    _bundle.native.update(code["native"])
    builtins.open = io.open = _bundle.open_file
    builtins.exit = builtins.quit = sys.exit
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__ = open_output(1), open_output(2)
    sys.setrecursionlimit(RECURSION_LIMIT)

    script, context = run_main(code["main"]), Context(setup)
    if context.role == "processor" and isinstance(manifest := getattr(script, "manifest", None), dict):
        context.declare(manifest)
    if hasattr(script, "init") and hasattr(script.init(context), "send"):
        raise TypeError(f"init of {code['main']} must be a plain function, with no async or yield")
    # What is loaded stays, so the collector need not look at it again.
    gc.freeze()
    return context, Failure, DELETE, tuple(getattr(script, name, None) for name in FUNCTIONS)
