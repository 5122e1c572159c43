import { allocate, allocatePair, epoch, pin } from "./arena";
import { findByte, same } from "./scan";

/**
 * A view of bytes. One that is made up to the end of `configure` lasts. Any other is valid until the plugin's method
 * returns: to keep its content, use `toString` or a Buffer.
 */
@unmanaged
export class Bytes {
  readonly pointer: usize;
  readonly length: i32;

  @inline
  static view(pointer: usize, length: i32): Bytes {
    return changetype<Bytes>(inline.always(allocatePair(pointer, length)));
  }

  /** Takes Bytes, a Buffer, Pairs, a string (as UTF-8), a bool, or an integer (in decimal). So does every setter. */
  @inline
  static from<T>(value: T): Bytes {
    if (isString<T>()) {
      return encode(changetype<string>(value));
    } else if (isBoolean<T>()) {
      return encode(value ? "true" : "false");
    } else if (isInteger<T>()) {
      return isSigned<T>() && i64(value) < 0 ? decimal(u64(-i64(value)), true) : decimal(u64(value), false);
    } else if (isNullable<T>()) {
      return assert(value, "a value is null").bytes;
    } else {
      return value.bytes;
    }
  }

  @inline
  get bytes(): Bytes {
    return this;
  }

  @inline
  @operator("[]")
  at(index: i32): u8 {
    if (u32(index) >= u32(this.length)) outOfRange();
    return load<u8>(this.pointer + index);
  }

  /** Reads little-endian u32 number `index`, as kernels give them. */
  word(index: i32): i32 {
    if (u32(index) >= u32(this.length) / 4) outOfRange();
    return load<i32>(this.pointer + 4 * index);
  }

  /** Returns a part, without copying. The bounds are cut to the length. */
  @inline
  slice(start: i32, end: i32 = i32.MAX_VALUE): Bytes {
    const length = this.length;
    const from = min(max(start, 0), length);
    return Bytes.view(this.pointer + from, min(max(end, from), length) - from);
  }

  /** Returns the place of a byte, or -1. It is much faster than a loop. */
  @inline
  indexOf(byte: u8, start: i32 = 0): i32 {
    const from = max(start, 0);
    const length = this.length;
    const found = findByte(this.pointer + from, length - from, byte);
    return found < 0 ? -1 : from + found;
  }

  includes<T>(part: T): bool {
    const other = Bytes.from(part);
    if (other.length === 0) return true;
    const starts = this.slice(0, this.length - other.length + 1);
    for (let at = starts.indexOf(other[0]); at >= 0; at = starts.indexOf(other[0], at + 1)) {
      if (same(this.pointer + at, other.pointer, other.length)) return true;
    }
    return false;
  }

  equals<T>(value: T): bool {
    const other = Bytes.from(value);
    return this.length === other.length && same(this.pointer, other.pointer, this.length);
  }

  /** Decodes UTF-8, which allocates. */
  toString(): string {
    return String.UTF8.decodeUnsafe(this.pointer, this.length);
  }
}

export function outOfRange(): void {
  throw new RangeError("Index out of range");
}

const LITERAL_SLOTS = 256;
/** A hash table of literals that are encoded already: the address of each, and its view. */
const literals = memory.data(8 * LITERAL_SLOTS, 8);

function encode(text: string): Bytes {
  const address = changetype<usize>(text);
  assert(address !== 0, "a value is null");
  const slot = literals + 8 * ((address >> 4) & (LITERAL_SLOTS - 1));
  const view = load<Bytes>(slot, 4);
  return load<usize>(slot) === address ? view : encodeAnew(text, slot);
}

function encodeAnew(text: string, slot: usize): Bytes {
  const address = changetype<usize>(text);
  const lasts = address < __heap_base && load<usize>(slot) === 0;
  const size = offsetof<Bytes>() + 3 * text.length;
  const view = lasts ? heap.alloc(size) : allocate(size);
  const room = view + offsetof<Bytes>();
  store<usize>(view, room, offsetof<Bytes>("pointer"));
  store<usize>(view, String.UTF8.encodeUnsafe(address, text.length, room), offsetof<Bytes>("length"));
  if (lasts) store<u64>(slot, u64(address) | (u64(view) << 32));
  return changetype<Bytes>(view);
}

function decimal(magnitude: u64, negative: bool): Bytes {
  const end = allocate(20) + 20;
  let start = end;
  do {
    store<u8>(--start, 0x30 + u8(magnitude % 10));
    magnitude /= 10;
  } while (magnitude > 0);
  if (negative) store<u8>(--start, 0x2d);
  return Bytes.view(start, i32(end - start));
}

/** Bytes that grow. Reuse one, and it allocates nothing. Its views stay valid when it grows. */
export class Buffer {
  /** @internal */
  memory: ArrayBuffer = new ArrayBuffer(0);
  private readonly state: ArrayBuffer = new ArrayBuffer(offsetof<Region>());

  constructor() {
    this.region.owner = changetype<usize>(this);
  }

  /** @internal */
  get region(): Region {
    return changetype<Region>(this.state);
  }

  get length(): i32 {
    return this.region.length;
  }

  /** The address of the content, until the buffer grows. */
  get pointer(): usize {
    return this.region.pointer;
  }

  get bytes(): Bytes {
    return this.region.bytes;
  }

  view(offset: i32, length: i32): Bytes {
    return this.region.view(offset, length);
  }

  /** Keeps the first bytes, or none. */
  truncate(length: i32 = 0): Buffer {
    this.region.truncate(length);
    return this;
  }

  append<T>(value: T): Buffer {
    this.region.append(Bytes.from(value));
    return this;
  }

  /** Adds bytes at the end, and returns their address for the caller to fill. */
  extend(length: i32): usize {
    return this.region.extend(length);
  }
}

/**
 * The workings of a Buffer, which must outlive it. A function that holds a managed object tells the collector on every
 * call, which would double the time per event.
 */
@unmanaged
export class Region {
  owner: usize;
  pointer: usize;
  length: i32;
  private capacity: i32;
  private pinnedIn: u64;

  get bytes(): Bytes {
    return this.view(0, this.length);
  }

  @inline
  view(offset: i32, length: i32): Bytes {
    if (this.pinnedIn !== epoch) this.pinMemory();
    if (u64(u32(offset)) + u32(length) > u64(this.length)) outOfRange();
    return Bytes.view(this.pointer + offset, length);
  }

  private pinMemory(): void {
    pin(changetype<Buffer>(this.owner).memory);
    this.pinnedIn = epoch;
  }

  truncate(length: i32 = 0): Region {
    this.length = min(max(length, 0), this.length);
    return this;
  }

  append<T>(value: T): Region {
    const bytes = Bytes.from(value);
    memory.copy(this.extend(bytes.length), bytes.pointer, bytes.length);
    return this;
  }

  @inline
  extend(length: i32): usize {
    if (u32(this.capacity - this.length) < u32(length)) this.grow(length);
    const before = this.length;
    this.length = before + length;
    return this.pointer + before;
  }

  private grow(length: i32): void {
    if (length < 0) throw new RangeError("Invalid length");
    const larger = new ArrayBuffer(2 * this.length + length);
    memory.copy(changetype<usize>(larger), this.pointer, this.length);
    changetype<Buffer>(this.owner).memory = larger;
    this.pointer = changetype<usize>(larger);
    this.capacity = larger.byteLength;
    this.pinnedIn = 0;
  }
}
