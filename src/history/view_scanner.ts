import { range } from "../common/collections.ts";
import { type OnDelivery, REMOVAL } from "./block.ts";

const encodeText = (text: string) => new TextEncoder().encode(text);

/** Compiles `text` for comparison four bytes at a time. The last word may overlap the others. */
function compileLiteral(text: string) {
  const view = new DataView(encodeText(text).buffer);
  const words = range(Math.floor((text.length - 1) / 4)).map((word) => view.getInt32(4 * word));
  return { length: text.length, words, last: view.getInt32(text.length - 4) };
}

const [ZERO, POINT, COMMA, QUOTE, COLON, LIST_END, MAP_END, NEWLINE] = encodeText('0.,":]}\n');
const BEFORE_T = compileLiteral('{"t":');
const BEFORE_SUB = compileLiteral(',"type":"view","sub":');
const BEFORE_ADD = compileLiteral(',"add":[');
const BEFORE_REMOVE = compileLiteral(',"remove":[');
const BEFORE_REVISIONS = compileLiteral(',"revisions":{');

/** This many digits are exact in a double, and dividing two such numbers rounds as JSON does. */
const MAX_DIGITS = 15;
/** This many digits fit in 32 bits. */
const MAX_ID_DIGITS = 9;
const POWERS_OF_TEN = range(MAX_DIGITS + 1).map((power) => Number(`1e${power}`));

/**
 * A fast path for `view` lines in the exact form that a run writes, which are most of a history.
 * It rejects nothing: any other line is left to `JSON.parse` and the schema.
 */
export class ViewScanner {
  /** The offset of the next line. */
  offset = 0;
  /** This and the next five fields describe the last scanned line. */
  t = 0;
  #sub = 0;
  /** The first `#idCount` entries are valid: the added ids, then the removed ids. */
  readonly #ids: number[] = [];
  #idCount = 0;
  #addedCount = 0;
  #revisions?: Map<number, number>;
  readonly #view: DataView;

  /** `bytes` end with a newline, at which every scan stops. */
  constructor(readonly bytes: Uint8Array) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Advances and returns true only for a scannable line with at least one delivery. */
  scanLine(): boolean {
    const start = this.offset;
    if (this.#readLine() && this.#idCount > 0) return true;
    this.offset = start;
    return false;
  }

  emitDeliveries(onDelivery: OnDelivery): void {
    const ids = this.#ids;
    for (let index = this.#addedCount; index < this.#idCount; index++) {
      onDelivery(this.t, this.#sub, ids[index], REMOVAL);
    }
    for (let index = 0; index < this.#addedCount; index++) {
      onDelivery(this.t, this.#sub, ids[index], this.#revisions?.get(ids[index]) ?? 0);
    }
  }

  #readLine(): boolean {
    this.#idCount = 0;
    this.#revisions = undefined;
    if (!this.#skipLiteral(BEFORE_T) || (this.t = this.#readDecimal()) < 0) return false;
    if (!this.#skipLiteral(BEFORE_SUB) || (this.#sub = this.#readInteger()) < 0) return false;
    if (!this.#skipLiteral(BEFORE_ADD) || !this.#readIds()) return false;
    this.#addedCount = this.#idCount;
    if (!this.#skipLiteral(BEFORE_REMOVE) || !this.#readIds()) return false;
    if (this.#skipLiteral(BEFORE_REVISIONS) && !this.#readRevisions()) return false;
    return this.#skipByte(MAP_END) && this.#skipByte(NEWLINE);
  }

  #readIds(): boolean {
    if (this.#skipByte(LIST_END)) return true;
    do {
      if ((this.#ids[this.#idCount++] = this.#readInteger()) < 0) return false;
    } while (this.#skipByte(COMMA));
    return this.#skipByte(LIST_END);
  }

  #readRevisions(): boolean {
    const revisions = this.#revisions = new Map();
    do {
      const id = this.#skipByte(QUOTE) ? this.#readInteger() : -1;
      const revision = id >= 0 && this.#skipByte(QUOTE) && this.#skipByte(COLON)
        ? this.#readInteger()
        : -1;
      if (revision < 0) return false;
      revisions.set(id, revision);
    } while (this.#skipByte(COMMA));
    return this.#skipByte(MAP_END);
  }

  /** Returns -1 if there is no valid number at `offset`. */
  #readDecimal(): number {
    const start = this.offset;
    const integer = this.#readInteger(MAX_DIGITS);
    if (integer < 0 || !this.#skipByte(POINT)) return integer;
    const fractionStart = this.offset;
    const scaled = this.#readDigits(integer);
    if (this.offset === fractionStart || this.offset - start > MAX_DIGITS) return -1;
    return scaled / POWERS_OF_TEN[this.offset - fractionStart];
  }

  /** Returns -1 if there is no valid integer at `offset`. */
  #readInteger(maxDigits = MAX_ID_DIGITS): number {
    const start = this.offset;
    const value = this.#readDigits(0);
    const length = this.offset - start;
    const leadingZero = length > 1 && this.bytes[start] === ZERO;
    return length === 0 || length > maxDigits || leadingZero ? -1 : value;
  }

  /** Appends the next digits to `value`. */
  #readDigits(value: number): number {
    const { bytes } = this;
    let { offset } = this;
    let digit = bytes[offset] - ZERO;
    for (; digit >= 0 && digit <= 9; digit = bytes[++offset] - ZERO) value = value * 10 + digit;
    this.offset = offset;
    return value;
  }

  #skipByte(byte: number): boolean {
    if (this.bytes[this.offset] !== byte) return false;
    this.offset++;
    return true;
  }

  #skipLiteral({ length, words, last }: ReturnType<typeof compileLiteral>): boolean {
    const { offset } = this;
    const end = offset + length;
    if (end > this.bytes.length || this.#view.getInt32(end - 4) !== last) return false;
    for (let word = 0; word < words.length; word++) {
      if (this.#view.getInt32(offset + 4 * word) !== words[word]) return false;
    }
    this.offset = end;
    return true;
  }
}
