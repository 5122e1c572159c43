// Scanning. Each turn of a loop is metered, so these take many bytes at a time.

/** Returns the place of a byte, or -1. */
export function findByte(pointer: usize, length: i32, byte: u8): i32 {
  const wanted = i8x16.splat(byte);
  if (length >= 64) {
    // The last step overlaps the one before.
    for (let at = 0, last = length - 64; ; at = min(at + 64, last)) {
      const block = pointer + at;
      const found =
        (u64(i8x16.bitmask(i8x16.eq(v128.load(block, 48), wanted))) << 48) |
        (u64(i8x16.bitmask(i8x16.eq(v128.load(block, 32), wanted))) << 32) |
        (u64(i8x16.bitmask(i8x16.eq(v128.load(block, 16), wanted))) << 16) |
        u64(i8x16.bitmask(i8x16.eq(v128.load(block), wanted)));
      if (found !== 0) return at + i32(ctz(found));
      if (at === last) return -1;
    }
  }
  if (length >= 16) {
    for (let at = 0, last = length - 16; ; at = min(at + 16, last)) {
      const found = i8x16.bitmask(i8x16.eq(v128.load(pointer + at), wanted));
      if (found !== 0) return at + ctz(found);
      if (at === last) return -1;
    }
  }
  for (let at = 0; at < length; at++) if (load<u8>(pointer + at) === byte) return at;
  return -1;
}

/** The length up to which `firstBytes` and `lastBytes` together hold all of a text. */
export const SHORT = 16;

export function firstBytes(pointer: usize, length: i32): u64 {
  if (length >= 8) return load<u64>(pointer);
  if (length >= 4) return load<u32>(pointer);
  return length > 0 ? u64(load<u8>(pointer)) | (u64(load<u8>(pointer + (length >> 1))) << 8) : 0;
}

export function lastBytes(pointer: usize, length: i32): u64 {
  if (length >= 8) return load<u64>(pointer + length - 8);
  if (length >= 4) return load<u32>(pointer + length - 4);
  return length > 0 ? load<u8>(pointer + length - 1) : 0;
}

export function same(a: usize, b: usize, length: i32): bool {
  if (inline.always(firstBytes(a, length)) !== inline.always(firstBytes(b, length))) return false;
  for (let at = 8; at + 8 < length; at += 8) if (load<u64>(a + at) !== load<u64>(b + at)) return false;
  return inline.always(lastBytes(a, length)) === inline.always(lastBytes(b, length));
}
