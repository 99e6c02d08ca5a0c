// Numbers that a float cannot hold.
import { native } from "./native.js";

const maxDigits = 10000;
const exponentLimit = 10n ** 18n;

function parse(text) {
  const [, sign, whole, fraction = "", power = "0"] = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (!whole && !fraction) throw new SyntaxError(`${JSON.stringify(text)} is not a decimal number`);
  const exponent = BigInt(power) - BigInt(fraction.length);
  if (whole.length + fraction.length > maxDigits || exponent >= exponentLimit || exponent <= -exponentLimit) {
    throw new RangeError(`a number has at most ${maxDigits} digits, and its exponent 18`);
  }
  return { mantissa: BigInt(sign + whole + fraction), exponent };
}

function print({ mantissa, exponent }) {
  if (exponent === 0n) return `${mantissa}`;
  if (exponent > 0n || exponent < -64n) return `${mantissa}e${exponent}`;
  const point = Number(exponent);
  const digits = `${mantissa < 0n ? -mantissa : mantissa}`.padStart(1 - point, "0");
  return `${mantissa < 0n ? "-" : ""}${digits.slice(0, point)}.${digits.slice(point)}`;
}

export class Decimal {
  constructor(text) {
    this.text = print(parse(String(text)));
    Object.freeze(this);
  }

  toString() {
    return this.text;
  }

  toJSON() {
    return JSON.rawJSON(this.text);
  }

  toNumber() {
    const nearest = Number(this.text);
    if (!Number.isFinite(nearest)) throw new RangeError(`${this.text} is too large for a number`);
    return nearest;
  }

  [Symbol.toPrimitive](hint) {
    if (hint === "string") return this.text;
    throw new TypeError(`${this.text} is a Decimal, which a number may not hold exactly; use its toString(), or toNumber() to round it`);
  }
}

export function integer(digits) {
  const nearest = Number(digits);
  return Number.isSafeInteger(nearest) ? nearest : BigInt(digits);
}

/** Writes a number in one way, whatever zeros it ends in. */
function normalize({ mantissa, exponent }) {
  const digits = `${mantissa}`;
  const kept = digits.replace(/0+$/, "");
  return mantissa === 0n ? "0" : `${kept}e${exponent + BigInt(digits.length - kept.length)}`;
}

/** Returns a number if that prints with the same digits, and else a Decimal. */
export function decimal(digits, exponent) {
  const text = `${digits}e${exponent}`;
  const nearest = Number(text);
  const exact = Number.isFinite(nearest) && normalize(parse(String(nearest))) === normalize(parse(text));
  return exact ? nearest : new Decimal(text);
}

function integerCbor(value) {
  const negative = value < 0n;
  const bytes = [];
  for (let rest = negative ? -1n - value : value; rest > 0n || bytes.length < 8; rest >>= 8n) bytes.unshift(Number(rest & 255n));
  // The head of a 64-bit integer, or else a big number's tag and the head of its bytes.
  if (bytes.length === 8) return [negative ? 0x3b : 0x1b, ...bytes];
  return [negative ? 0xc3 : 0xc2, 0x59, bytes.length >> 8, bytes.length & 255, ...bytes];
}

/** Returns the Document of a bigint or a Decimal. */
export function exactDocument(value) {
  const { mantissa, exponent } = parse(String(value));
  const decimalHead = exponent === 0n ? [] : [0xc4, 0x82, ...integerCbor(exponent)];
  return native.documentOfCbor(new Uint8Array([...decimalHead, ...integerCbor(mantissa)]));
}
