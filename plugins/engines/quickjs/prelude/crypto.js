// The random numbers of Web Crypto.
import { native } from "./native.js";
import { bytesOf } from "./text.js";

function getRandomValues(array) {
  native.fillRandom(bytesOf(array));
  return array;
}

function randomUUID() {
  const bytes = getRandomValues(new Uint8Array(16));
  // Version 4, and the variant of RFC 9562.
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const crypto = { getRandomValues, randomUUID };
