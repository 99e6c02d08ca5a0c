"""Words an exception for the log, the dead-letter topic and the error handler."""

import sys

from . import _bundle

NETWORK = {"_socket", "_ssl", "asyncio", "ftplib", "imaplib", "poplib", "smtplib", "socket", "ssl", "xmlrpc"}


def why_missing(error):
    """Says why an import failed, also if a package has wrapped that in an exception of its own."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, ImportError) and error.name:
            if native := {error.name, f"{error.name}.{error.name_from}"} & _bundle.native:
                return f"{min(native)} is native code, and a script can use only pure Python"
            top = error.name.partition(".")[0]
            if isinstance(error, ModuleNotFoundError):
                if top in NETWORK or error.name.startswith("http."):
                    return "a script cannot use the network"
                if top in sys.stdlib_module_names:
                    return "that part of the standard library needs files, processes or native code"
                if top == error.name:
                    return "if it is pure Python, install it beside the script: pip install --target packages NAME"
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return None


def describe(origin, error):
    """The origin is b"FILE:LINE: ", or empty."""
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename in _bundle.files:
        origin, message = f"{error.filename}:{error.lineno}: ".encode(), error.msg
    parts = [type(error).__name__, message, why_missing(error)]
    text = ": ".join(part for part in parts if part).replace("\0", "\\0")
    return origin + text.encode(errors="backslashreplace")
