"""Serves importlib.resources and importlib.metadata from the bundle."""

import posixpath

from ._bundle import files, is_folder, open_file


class Resource:
    """A Traversable, which is also its own resource reader."""

    def __init__(self, path):
        self.path, self.name = path, posixpath.basename(path)

    def files(self):
        return self

    def joinpath(self, *parts):
        return Resource(posixpath.join(self.path, *parts))

    __truediv__ = joinpath

    def is_file(self):
        return self.path in files

    def is_dir(self):
        return is_folder(self.path)

    def iterdir(self):
        prefix = self.path + "/"
        names = {path.removeprefix(prefix).partition("/")[0] for path in files if path.startswith(prefix)}
        return (self / name for name in sorted(names))

    def open(self, mode="r", *args, **kwargs):
        return open_file(self.path, mode, -1, *args, **kwargs)

    def read_bytes(self):
        return self.open("rb").read()

    def read_text(self, encoding=None, errors=None):
        return self.open("r", encoding, errors).read()

    @property
    def parent(self):
        return Resource(posixpath.dirname(self.path))


def distributions(name):
    from importlib.metadata import PathDistribution, Prepared

    for path in files:
        if path.endswith(".dist-info/METADATA"):
            folder = Resource(path).parent
            if name is None or Prepared.normalize(name) == Prepared.normalize(folder.name.partition("-")[0]):
                yield PathDistribution(folder)
