// AssemblyScript cannot catch, so an error is noted here and becomes the
// record's answer when the callback returns.

export class Fault {
  constructor(readonly message: string, readonly path: string) {}

  toString(): string {
    return this.path.length > 0 ? `${this.path}: ${this.message}` : this.message;
  }
}

let first: Fault | null = null;

/**
 * Fails the current record, so that its handler decides. The callback goes on
 * until it returns, but nothing that it did is kept. The first failure counts.
 */
export function fail(message: string): void {
  failAt("", message);
}

export function failAt(path: string, message: string): void {
  if (!first) first = new Fault(message, path);
}

/** Whether the current record has failed, by `fail` or by a read of a document. */
export function failed(): bool {
  return first !== null;
}

export function takeFault(): Fault | null {
  const fault = first;
  first = null;
  return fault;
}
