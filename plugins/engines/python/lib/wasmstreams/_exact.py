"""The Decimal that a script gets for a number which a float cannot hold."""

import decimal
from decimal import Decimal

from ._values import MOST_DIGITS

# The default context would round a sum or a product to 28 digits, without a word.
EXACT = decimal.Context(
    prec=2 * MOST_DIGITS,
    Emin=decimal.MIN_EMIN,
    Emax=decimal.MAX_EMAX,
    traps=[decimal.Inexact, decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)
# If products with a float were exact, a running average in a store would gain digits without end.
FLOAT_PRECISION = 100


def rounding(operands, least_precision=0):
    """Returns the script's own context, with room for the operands' digits."""
    context = decimal.getcontext().copy()
    context.prec = max(context.prec, least_precision, *(len(operand.as_tuple().digits) for operand in operands))
    return context


def operators(name, may_not_end=False):
    """Returns an operator and its reflection. They take floats too, as the field may be one in the next record."""

    def apply(left, right):
        if not (isinstance(left, (Decimal, int, float)) and isinstance(right, (Decimal, int, float))):
            return NotImplemented
        operands = [Decimal(repr(x) if isinstance(x, float) else x) for x in (left, right)]
        if may_not_end:
            context = rounding(operands)
        elif isinstance(left, float) or isinstance(right, float):
            context = rounding(operands, FLOAT_PRECISION)
        else:
            context = EXACT
        return ExactDecimal(getattr(context, name)(*operands))

    return apply, lambda right, left: apply(left, right)


def method(name, context_for):
    """Returns a method of Decimal that works in another context, unless it is given one."""

    def apply(self, *arguments, **options):
        with decimal.localcontext(context_for(self)):
            return ExactDecimal(getattr(Decimal, name)(self, *arguments, **options))

    return apply


class ExactDecimal(Decimal):
    __slots__ = ()

    __add__, __radd__ = operators("add")
    __sub__, __rsub__ = operators("subtract")
    __mul__, __rmul__ = operators("multiply")
    __mod__, __rmod__ = operators("remainder")
    __floordiv__, __rfloordiv__ = operators("divide_int")
    __truediv__, __rtruediv__ = operators("divide", may_not_end=True)
    __pow__, __rpow__ = operators("power", may_not_end=True)

    def __divmod__(self, other):
        return self // other, self % other

    def __rdivmod__(self, other):
        return other // self, other % self

    def __neg__(self):
        return ExactDecimal(EXACT.minus(self))

    def __pos__(self):
        return self

    def __abs__(self):
        return ExactDecimal(self.copy_abs())

    def __round__(self, places=None):
        if places is None:
            return super().__round__()
        with decimal.localcontext(prec=EXACT.prec):
            return ExactDecimal(super().__round__(places))


for name in "copy_abs copy_negate copy_sign fma max max_mag min min_mag normalize remainder_near scaleb".split():
    setattr(ExactDecimal, name, method(name, lambda _: EXACT))
# These round where they are told to, in the script's own way.
for name in "quantize to_integral to_integral_exact to_integral_value".split():
    setattr(ExactDecimal, name, method(name, lambda _: rounding([], EXACT.prec)))
# The results of these may not end, or depend on the precision.
for name in "exp ln log10 next_minus next_plus next_toward rotate shift sqrt".split():
    setattr(ExactDecimal, name, method(name, lambda number: rounding([number])))
