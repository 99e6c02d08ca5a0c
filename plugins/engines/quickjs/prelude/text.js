// TextEncoder and TextDecoder, for UTF-8.
import { native } from "./native.js";

export function bytesOf(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError("expected bytes, such as a Uint8Array");
}

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return native.encodeUtf8(text);
  }

  encodeInto(text, destination) {
    const bytes = native.encodeUtf8(text);
    let written = Math.min(bytes.length, destination.length);
    while (continues(bytes[written])) written--;
    const fitting = bytes.subarray(0, written);
    destination.set(fitting);
    return { read: native.decodeUtf8(fitting, false).length, written };
  }
}

function continues(byte) {
  return (byte & 0xc0) === 0x80;
}

/** Returns where a character starts that the bytes end in the middle of, or else their length. */
function wholeLength(bytes) {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const first = bytes[bytes.length - back];
    if (continues(first)) continue;
    const size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc2 ? 2 : 1;
    return size > back ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

export class TextDecoder {
  #held = null;
  #started = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^\s*utf-?8\s*$/i.test(label)) throw new RangeError(`TextDecoder reads only UTF-8, and not ${label}`);
    Object.assign(this, { encoding: "utf-8", fatal, ignoreBOM });
  }

  decode(data = new Uint8Array(), options = undefined) {
    let bytes = data instanceof Uint8Array ? data : bytesOf(data);
    if (this.#held) bytes = new Uint8Array([...this.#held, ...bytes]);
    const started = this.#started;
    this.#held = null;
    this.#started = false;
    if (options?.stream) {
      const whole = wholeLength(bytes);
      if (whole < bytes.length) this.#held = bytes.slice(whole);
      this.#started = started || whole > 0;
      bytes = bytes.subarray(0, whole);
    }
    const text = native.decodeUtf8(bytes, this.fatal);
    return !started && !this.ignoreBOM && text[0] === "\ufeff" ? text.slice(1) : text;
  }
}
