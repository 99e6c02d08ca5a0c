// This serializer writes lines of the form "LEVEL MESSAGE".
export function serialize({ level, message }: { level?: unknown; message?: unknown }): string {
  if (typeof level !== "string" || typeof message !== "string") throw new Error("want a level and a message");
  return `${level} ${message}`;
}
