"""Replaces the standard module, to take time zones from the engine and not from files."""

import io

from _tzdata import ZONES

from . import _common

TZPATH = ()


class InvalidTZPathWarning(RuntimeWarning):
    pass


def reset_tzpath(to=None):
    if to:
        raise ValueError("a script has no files to read time zones from")


def find_tzfile(key):
    """Finding no file makes zoneinfo call load_tzdata."""
    return None


def available_timezones():
    return set(ZONES)


def load_tzdata(key):
    if key not in ZONES:
        raise _common.ZoneInfoNotFoundError(f"No time zone found with key {key}")
    return io.BytesIO(ZONES[key])


_common.load_tzdata = load_tzdata
