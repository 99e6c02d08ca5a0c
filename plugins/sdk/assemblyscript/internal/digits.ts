// Exact decimal digits. The standard library has no big integers, and does not
// always print a float in the fewest digits, which the text form of keys needs.

const LIMB: u64 = 1_000_000_000;
const LIMB_DIGITS = 9;

/** A natural number of any size. */
export class Natural {
  // Least significant first, with no zero at the top.
  private limbs: u32[] = [];

  constructor(value: u64 = 0) {
    this.multiplyAdd(1, value);
  }

  multiplyAdd(factor: u32, carry: u64 = 0): Natural {
    const limbs = this.limbs;
    for (let i = 0; i < limbs.length; i++) {
      carry += <u64>limbs[i] * factor;
      limbs[i] = <u32>(carry % LIMB);
      carry /= LIMB;
    }
    for (; carry > 0; carry /= LIMB) limbs.push(<u32>(carry % LIMB));
    return this;
  }

  multiplyByPower(base: u32, exponent: i32): Natural {
    for (; exponent >= 8; exponent -= 8) this.multiplyAdd(base ** 8);
    return this.multiplyAdd(base ** <u32>exponent);
  }

  toString(): string {
    const parts = this.limbs.map<string>((limb: u32): string => limb.toString()).reverse();
    for (let i = 1; i < parts.length; i++) parts[i] = parts[i].padStart(LIMB_DIGITS, "0");
    return parts.length > 0 ? parts.join("") : "0";
  }
}

/** The number `digits` times ten to `exponent`. */
export class Digits {
  constructor(readonly digits: string, readonly exponent: i32) {}
}

/** The fewest digits that read back as a finite `value` above zero, and the nearest such. */
export function shortest(value: f64): Digits {
  // No two numbers of 15 digits read as the same float, and this division rounds as reading does.
  for (let scale: f64 = 1, exponent = 0; scale < 1e15 && value * scale < 1e15; scale *= 10, exponent--) {
    const digits = nearest(value * scale);
    if (digits / scale == value) return trimmed(<u64>digits, exponent);
  }

  const bits = reinterpret<u64>(value);
  const biased = <i32>(bits >> 52);
  const fraction = bits & ((1 << 52) - 1);
  const mantissa = biased == 0 ? fraction : fraction | (1 << 52);

  // Whatever lies between the midpoints to the neighbouring floats reads back
  // as value. Counting in quarter steps makes both of them whole numbers.
  const power = max(biased, 1) - 1075 - 2;
  const high = expand(4 * mantissa + 2, power);
  const exact = expand(4 * mantissa, power).padStart(high.length, "0");
  const low = expand(4 * mantissa - (fraction == 0 && biased > 1 ? 1 : 2), power).padStart(high.length, "0");
  const midpointsCount = mantissa % 2 == 0;

  for (let len = 1; ; len++) {
    const down = prefix(exact, len);
    const lowest = prefix(low, len) + <u64>!(midpointsCount && endsAt(low, len));
    const highest = prefix(high, len) - <u64>(!midpointsCount && endsAt(high, len));
    if (lowest > highest) continue;
    const next = len < exact.length ? exact.charCodeAt(len) - 0x30 : 0;
    const up = next > 5 || (next == 5 && (!endsAt(exact, len + 1) || down % 2 == 1));
    return trimmed(min(max(down + <u64>up, lowest), highest), high.length - len + min(power, 0));
  }
}

function trimmed(digits: u64, exponent: i32): Digits {
  for (; digits % 10 == 0; digits /= 10) exponent++;
  return new Digits(digits.toString(), exponent);
}

// The digits of mantissa * 2^power, which has -power of them after the point.
function expand(mantissa: u64, power: i32): string {
  return new Natural(mantissa).multiplyByPower(power < 0 ? 5 : 2, abs(power)).toString();
}

function prefix(digits: string, len: i32): u64 {
  let value: u64 = 0;
  for (let i = 0; i < len; i++) value = value * 10 + (digits.charCodeAt(i) - 0x30);
  return value;
}

// Whether only zeros follow the first len digits.
function endsAt(digits: string, len: i32): bool {
  while (len < digits.length && digits.charCodeAt(len) == 0x30) len++;
  return len >= digits.length;
}
