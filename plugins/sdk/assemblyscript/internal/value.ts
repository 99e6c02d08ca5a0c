import { EMPTY, bytesOf } from "./bytes";
import { Doc, Type, open } from "./document";
import { fail } from "./fault";

export enum Kind { Null, Bytes, Document }

/** The value of a record or of a store's entry. */
export class Value {
  private root: Doc | null = null;

  /** `bytes` are CBOR for a document, and empty for null. */
  constructor(readonly kind: Kind, readonly bytes: Uint8Array) {}

  static tombstone(): Value {
    return new Value(Kind.Null, EMPTY);
  }

  /** Raw bytes, from a Uint8Array or a string. Null makes a tombstone. */
  static raw<T>(data: T): Value {
    return new Value(changetype<usize>(data) ? Kind.Bytes : Kind.Null, bytesOf(data));
  }

  /** A document. A missing item makes a tombstone. */
  static of(doc: Doc): Value {
    return new Value(doc.type == Type.Missing ? Kind.Null : Kind.Document, doc.encoded);
  }

  get isNull(): bool {
    return this.kind == Kind.Null;
  }

  /** The document, which is missing for null. Raw bytes and malformed documents fail the record. */
  get doc(): Doc {
    const known = this.root;
    if (known) return known;
    if (this.kind == Kind.Bytes) fail("the value is raw bytes, not a document: give its source a format");
    const root = this.kind == Kind.Document ? open(this.bytes) : new Doc(this.bytes, 0);
    if (root.type != Type.Missing) this.root = root;
    return root;
  }
}
