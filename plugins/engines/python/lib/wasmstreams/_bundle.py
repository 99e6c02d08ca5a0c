"""Imports and opens the files that were bundled with the script. It has no others."""

import io
import sys

from _frozen_importlib import ModuleSpec

ROOTS = ("", "packages/")

files = {}
# The names of the modules that were left out for being native code.
native = set()


def is_folder(path):
    return any(name.startswith(path + "/") for name in files)


class Importer:
    """A finder for sys.meta_path, and the loader of what it finds."""

    def find_spec(self, name, path=None, target=None):
        folders = ROOTS if path is None else [folder + "/" for folder in path]
        stems = [folder + name.rpartition(".")[2] for folder in folders]
        for stem in stems:
            if stem + "/__init__.py" in files:
                return self.spec(name, stem + "/__init__.py", [stem])
            if stem + ".py" in files:
                return self.spec(name, stem + ".py")
        # A native module may have a folder of stubs beside it.
        portions = [stem for stem in stems if is_folder(stem) and name not in native]
        return self.spec(name, None, portions) if portions else None

    def spec(self, name, file, folders=None):
        spec = ModuleSpec(name, self, origin=file)
        spec.has_location, spec.submodule_search_locations = file is not None, folders
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        if file := module.__spec__.origin:
            exec(compile(files[file], file, "exec", dont_inherit=True), vars(module))

    def get_data(self, path):
        with open_file(path, "rb") as file:
            return file.read()

    def get_resource_reader(self, name):
        from ._resources import Resource

        spec = sys.modules[name].__spec__
        return Resource(spec.origin.rpartition("/")[0] if spec.origin else spec.submodule_search_locations[0])

    def find_distributions(self, context):
        from ._resources import distributions

        return distributions(context.name)


def open_file(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, closefd=True, opener=None):
    """Stands in for open."""
    import os

    if set(mode) - set("rbt"):
        raise PermissionError(f"cannot write {file!r}: a script has no files, so keep state in a store")
    content = None if isinstance(file, int) else files.get(os.path.normpath(os.fsdecode(file)).lstrip("/"))
    if content is None:
        raise FileNotFoundError(
            f"cannot read {file!r}: a script has no files but those of its packages, so use its config or a global"
        )
    stream = io.BytesIO(content)
    return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)
