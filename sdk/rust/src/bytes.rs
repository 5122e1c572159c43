//! Scanning. Each turn of a loop is metered, so these take many bytes at a time.

/// Returns the place of a byte's first occurrence. It is much faster than `iter().position` in a plugin.
pub fn find_byte(bytes: &[u8], byte: u8) -> Option<usize> {
    let (blocks, rest) = bytes.as_chunks();
    find_in_blocks(blocks, byte).or_else(|| Some(16 * blocks.len() + rest.iter().position(|&other| other == byte)?))
}

#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
fn find_in_blocks(blocks: &[[u8; 16]], byte: u8) -> Option<usize> {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_splat, v128_load};
    let wanted = u8x16_splat(byte);
    for (index, block) in blocks.iter().enumerate() {
        // SAFETY: a block has 16 bytes, and the load needs no alignment.
        let found = u8x16_bitmask(u8x16_eq(unsafe { v128_load(block.as_ptr().cast()) }, wanted));
        if found != 0 {
            return Some(16 * index + found.trailing_zeros() as usize);
        }
    }
    None
}

#[cfg(not(target_arch = "wasm32"))]
fn find_in_blocks(blocks: &[[u8; 16]], byte: u8) -> Option<usize> {
    blocks.as_flattened().iter().position(|&other| other == byte)
}

/// Is `a == b`, with no loop for the usual length of a key.
#[inline]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    match a.len() {
        length if length != b.len() => false,
        4..8 => same_ends::<4>(a, b),
        8..=16 => same_ends::<8>(a, b),
        _ => a == b,
    }
}
