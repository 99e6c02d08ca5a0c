"""Prints, as C, the bytecode of the standard library, of lib/ and of the time zones.

Usage: freeze.py STANDARD_LIBRARY TZDATA_WHEEL
"""

import marshal
import sys
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

# CPython has these frozen already.
BUILT_IN = """
    _collections_abc _sitebuiltins abc codecs genericpath importlib._bootstrap* importlib.machinery importlib.util io
    ntpath os posixpath runpy site stat zipimport __hello__ __phello__
"""
# These need a network, processes, a terminal or native code, or are tools for developers.
UNUSABLE = """
    _aix_support _android_support _apple_support _ios_support _osx_support _pydecimal _pyrepl antigravity asyncio bdb
    bz2 cProfile compileall concurrent.futures.process ctypes curses dbm doctest ensurepip ftplib http.client
    http.cookiejar http.server idlelib imaplib lzma mailbox modulefinder multiprocessing pdb poplib profile pstats pty
    pyclbr pydoc pydoc_data rlcompleter selectors shelve smtplib socket socketserver sqlite3 ssl subprocess tabnanny
    test this tkinter trace tty turtle turtledemo unittest venv webbrowser wsgiref xmlrpc zipapp *.__main__
    encodings.big5* encodings.cp932 encodings.cp949 encodings.cp950 encodings.euc_* encodings.gb* encodings.hz
    encodings.iso2022* encodings.johab encodings.shift_jis*
"""
LEFT_OUT = (BUILT_IN + UNUSABLE).split()
# These would import the network's modules for work that needs no network.
PATCHES = [
    ("types", b"import _socket", b"import _datetime"),
    ("types", b"_socket.CAPI", b"_datetime.datetime_CAPI"),
    ("xml.sax.saxutils", b", urllib.request\n", b"\n"),
    ("xml.sax.saxutils", b"f = urllib.request.", b"from urllib import request; f = request."),
]


def modules(folder: Path) -> Iterator[tuple[str, tuple[bytes, bool]]]:
    """Gives each module's name, with its source and whether it is a package."""
    for file in folder.rglob("*.py"):
        is_package = file.name == "__init__.py"
        name = ".".join((file.parent if is_package else file.with_suffix("")).relative_to(folder).parts)
        if not any(fnmatchcase(name, pattern) or name.startswith(pattern + ".") for pattern in LEFT_OUT):
            yield name, (file.read_bytes(), is_package)


def time_zones(wheel: str) -> bytes:
    with zipfile.ZipFile(wheel) as archive:
        zones = {
            name: archive.read(f"tzdata/zoneinfo/{name}") for name in archive.read("tzdata/zones").decode().split()
        }
    return f"ZONES = {zones!r}".encode()


def main(standard_library: str, wheel: str) -> None:
    sources = dict(modules(Path(standard_library))) | dict(modules(Path(__file__).parent / "lib"))
    sources["_tzdata"] = (time_zones(wheel), False)
    sources["_sysconfigdata__wasi_wasm32-wasi"] = (b"build_time_vars = {}", False)
    for name, old, new in PATCHES:
        source, is_package = sources[name]
        assert old in source, f"{name} has no {old!r}"
        sources[name] = (source.replace(old, new), is_package)
    escapes = [f"\\{byte:03o}" for byte in range(256)]
    print("#include <Python.h>\nconst struct _frozen frozen_library[] = {")
    for name, (source, is_package) in sorted(sources.items()):
        code = marshal.dumps(compile(source, f"<frozen {name}>", "exec", dont_inherit=True, optimize=2))
        literal = "".join([escapes[byte] for byte in code])
        print(f'{{"{name}", (const unsigned char *)"{literal}", {len(code)}, {int(is_package)}}},')
    print("{0}};")


if __name__ == "__main__":
    main(*sys.argv[1:])
