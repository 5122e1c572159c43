import { allocate, epoch, pin } from "./arena";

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
    const view = allocate(offsetof<Bytes>());
    store<usize>(view, pointer, offsetof<Bytes>("pointer"));
    store<i32>(view, length, offsetof<Bytes>("length"));
    return changetype<Bytes>(view);
  }

  /** Takes Bytes, a Buffer, Pairs, a string (as UTF-8), a bool, or an integer (in decimal). So does every setter. */
  static from<T>(value: T): Bytes {
    if (isString<T>()) {
      const text = changetype<string>(value);
      assert(changetype<usize>(text) !== 0, "a value is null");
      const room = allocate(usize(3 * text.length));
      return Bytes.view(room, i32(String.UTF8.encodeUnsafe(changetype<usize>(text), text.length, room)));
    } else if (isBoolean<T>()) {
      return Bytes.from(value ? "true" : "false");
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

  @operator("[]")
  at(index: i32): u8 {
    if (u32(index) >= u32(this.length)) throw new RangeError("Index out of range");
    return load<u8>(this.pointer + index);
  }

  /** Reads little-endian u32 number `index`, as kernels give them. */
  word(index: i32): i32 {
    if (u32(index) >= u32(this.length) / 4) throw new RangeError("Index out of range");
    return load<i32>(this.pointer + 4 * index);
  }

  /** Returns a part, without copying. The bounds are cut to the length. */
  slice(start: i32, end: i32 = i32.MAX_VALUE): Bytes {
    const from = min(max(start, 0), this.length);
    return Bytes.view(this.pointer + from, min(max(end, from), this.length) - from);
  }

  /** Returns the place of a byte, or -1. Each turn of a loop is metered, so it takes 16 bytes at a time. */
  indexOf(byte: u8, start: i32 = 0): i32 {
    let at = max(start, 0);
    for (const wanted = i8x16.splat(byte); this.length - at >= 16; at += 16) {
      const found = i8x16.bitmask(i8x16.eq(v128.load(this.pointer + at), wanted));
      if (found !== 0) return at + ctz(found);
    }
    for (; at < this.length; at++) if (load<u8>(this.pointer + at) === byte) return at;
    return -1;
  }

  includes<T>(part: T): bool {
    const other = Bytes.from(part);
    for (let i = 0; i <= this.length - other.length; i++) {
      if (memory.compare(this.pointer + i, other.pointer, other.length) === 0) return true;
    }
    return false;
  }

  equals<T>(value: T): bool {
    const other = Bytes.from(value);
    return this.length === other.length && this.isAt(other.pointer);
  }

  /** @internal Tells whether these bytes also lie at an address, with no loop for the usual length of a key. */
  @inline
  isAt(address: usize): bool {
    const pointer = this.pointer;
    const length = this.length;
    if (length < 4 || length > 16) return memory.compare(pointer, address, length) === 0;
    if (length < 8) {
      return (
        load<u32>(pointer) === load<u32>(address) && load<u32>(pointer + length - 4) === load<u32>(address + length - 4)
      );
    }
    return (
      load<u64>(pointer) === load<u64>(address) && load<u64>(pointer + length - 8) === load<u64>(address + length - 8)
    );
  }

  /** Decodes UTF-8, which allocates. */
  toString(): string {
    return String.UTF8.decodeUnsafe(this.pointer, this.length);
  }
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
    if (u64(u32(offset)) + u32(length) > u64(this.length)) throw new RangeError("Index out of range");
    if (this.pinnedIn !== epoch) this.pinMemory();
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
    this.length += length;
    return this.pointer + this.length - length;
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
