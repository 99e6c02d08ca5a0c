"""The parts of a document that have no plain Python type. values.c converts the rest."""

import sys

from _wasmstreams import encode, to_json

UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, TAG = range(7)
TAG_BIG, TAG_NEGATIVE_BIG, TAG_DECIMAL = 2, 3, 4
MOST_DIGITS = 10_000
DEFAULT_PRECISION = 28
# Any 15 digits survive as a float, within this range of exponents. None needs more than 17.
SAFE_MANTISSA, SAFE_EXPONENT, FLOAT_DIGITS = 10**15, 290, 17
# The decimal module's range on a 32-bit machine, less room for the digits.
DECIMAL_EXPONENT = 425_000_000 - MOST_DIGITS


class Document:
    """Makes None the document null, and bytes a document, where they would be a tombstone and raw."""

    def __init__(self, value):
        self.value = value


class Encoded(bytes):
    """An item that is already CBOR."""


class SpelledFloat(float):
    """A number such as 1.50, which computes as a float and is written as it was read."""

    __slots__ = ("exponent", "mantissa")

    def __repr__(self):
        # statistics and others make a result by calling the type of their input.
        return to_json(self) if hasattr(self, "mantissa") else super().__repr__()


class ExtremeNumber:
    """A number whose exponent is too large to compute with. It can only be passed on."""

    def __init__(self, mantissa, exponent):
        self.mantissa, self.exponent = mantissa, exponent

    def __repr__(self):
        return to_json(self)


def fits_a_float(mantissa, exponent):
    if abs(mantissa) < SAFE_MANTISSA and abs(exponent) < SAFE_EXPONENT:
        return True
    digits = str(abs(mantissa)).rstrip("0") or "0"
    if len(digits) > FLOAT_DIGITS:
        return False
    nearest = float(f"{abs(mantissa)}e{exponent}")
    return f"{nearest:.{len(digits) - 1}e}".partition("e")[0].replace(".", "") == digits


def read_decimal(mantissa, exponent, is_big, is_padded):
    """A Decimal comes back as its own type, since it has a big mantissa however short, and a plain one is padded."""
    if exponent == 0 and not is_big:
        return mantissa
    if not is_big and fits_a_float(mantissa, exponent):
        number = SpelledFloat(f"{mantissa}e{exponent}")
        number.mantissa, number.exponent = mantissa, exponent
        return number
    if abs(exponent) > DECIMAL_EXPONENT:
        return ExtremeNumber(mantissa, exponent)
    # Importing decimal takes time, which most scripts need not spend.
    from ._exact import Decimal, ExactDecimal

    is_plain = is_padded and abs(mantissa) < 10**DEFAULT_PRECISION
    return (Decimal if is_plain else ExactDecimal)(f"{mantissa}e{exponent}")


def head(major, argument):
    if argument < 24:
        return bytes([major << 5 | argument])
    info, size = next((info, size) for info, size in enumerate((1, 2, 4, 8), 24) if argument < 256**size)
    return bytes([major << 5 | info]) + argument.to_bytes(size)


def encode_big(integer, padding=0):
    tag, magnitude = (TAG_NEGATIVE_BIG, -1 - integer) if integer < 0 else (TAG_BIG, integer)
    if magnitude.bit_length() > 3 * MOST_DIGITS and abs(integer) >= 10**MOST_DIGITS:
        raise ValueError(f"a number has at most {MOST_DIGITS:,} digits")
    size = (magnitude.bit_length() + 7) // 8 + padding
    return head(TAG, tag) + head(BYTES, size) + magnitude.to_bytes(size)


def encode_integer(integer):
    major, magnitude = (NEGATIVE, -1 - integer) if integer < 0 else (UNSIGNED, integer)
    return head(major, magnitude) if magnitude < 2**64 else encode_big(integer)


def encode_decimal(encoded_mantissa, exponent):
    return Encoded(head(TAG, TAG_DECIMAL) + head(ARRAY, 2) + encode(exponent, 0) + encoded_mantissa)


def name_of(key):
    if isinstance(key, str):
        return key
    if isinstance(key, int) and not isinstance(key, bool):
        return str(int(key))
    raise TypeError(f"the keys of a dict must be str or int, not {type(key).__name__}")


def encode_map(fields, depth):
    names, parts = set(), []
    for key, item in fields.items():
        name = name_of(key)
        if name in names:
            # As after a store has given back "1" for 1. Keeping either would hide a wrong result.
            raise ValueError(f"a dict has the key {name!r} both as a str and as an int: use str")
        names.add(name)
        parts.append(encode(name, 0) + encode(item, depth + 1))
    return Encoded(head(MAP, len(parts)) + b"".join(parts))


def simplify(value, depth):
    """Returns what values.c can write in the place of a value."""
    if isinstance(value, (SpelledFloat, ExtremeNumber)) and hasattr(value, "mantissa"):
        return encode_decimal(encode(value.mantissa, 0), value.exponent)
    if isinstance(value, Document):
        return value.value
    if isinstance(value, int):
        return Encoded(encode_integer(value))
    if isinstance(value, float):
        return float(value)
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, dict):
        return encode_map(value, depth)
    decimal = sys.modules.get("decimal")
    if decimal and isinstance(value, decimal.Decimal):
        if not value.is_finite():
            raise ValueError(f"a value cannot hold {value!r}")
        sign, digits, exponent = value.as_tuple()
        mantissa = int(decimal.Decimal((sign, digits, 0)))
        return encode_decimal(encode_big(mantissa, padding=type(value) is decimal.Decimal), exponent)
    advice = "call its isoformat()" if hasattr(value, "isoformat") else "make it a dict, list, str or number"
    raise TypeError(f"a value cannot hold a {type(value).__name__}: {advice}")
