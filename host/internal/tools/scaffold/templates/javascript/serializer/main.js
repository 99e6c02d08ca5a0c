// This serializer writes lines of the form "LEVEL MESSAGE".

/** @param {{ level?: unknown, message?: unknown }} value */
export function serialize({ level, message }) {
  if (typeof level !== "string" || typeof message !== "string") throw new Error("want a level and a message");
  return `${level} ${message}`;
}
