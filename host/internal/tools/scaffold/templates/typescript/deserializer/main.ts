// This deserializer reads lines of the form "LEVEL MESSAGE".
const decoder = new TextDecoder("utf-8", { fatal: true });

export function deserialize(data: Uint8Array) {
  const line = decoder.decode(data);
  const space = line.indexOf(" ");
  if (space < 0) throw new Error("want LEVEL MESSAGE");
  return { level: line.slice(0, space), message: line.slice(space + 1) };
}
