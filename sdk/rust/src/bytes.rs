//! Scanning. Each turn of a loop is metered, so these take many bytes at a time.

/// Returns the place of a byte's first occurrence. It is much faster than `iter().position` in a plugin.
#[inline]
pub fn find_byte(bytes: &[u8], byte: u8) -> Option<usize> {
    match bytes.len() {
        #[cfg(target_arch = "wasm32")]
        64.. => scan::<64>(bytes, byte),
        #[cfg(target_arch = "wasm32")]
        16.. => scan::<16>(bytes, byte),
        _ => bytes.iter().position(|&other| other == byte),
    }
}

/// Searches `STEP` bytes at a time. The last step overlaps the one before.
#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
#[inline]
fn scan<const STEP: usize>(bytes: &[u8], byte: u8) -> Option<usize> {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_splat, v128_load};
    let (mut at, last) = (0, bytes.len().checked_sub(STEP)?);
    loop {
        let found = (0..STEP / 16).rev().fold(0, |found, part| {
            // SAFETY: `at` is at most `last`, and the load needs no alignment.
            let block = unsafe { v128_load(bytes.as_ptr().add(at).add(16 * part).cast()) };
            found << 16 | u64::from(u8x16_bitmask(u8x16_eq(block, u8x16_splat(byte))))
        });
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        if at == last {
            return None;
        }
        at = last.min(at + STEP);
    }
}

/// The first and last bytes of a text. With its length they tell it from any other, up to `Ends::WHOLE` bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Ends(pub u64, pub u64);

impl Ends {
    pub const WHOLE: usize = 16;

    #[inline(always)]
    pub fn of(text: &[u8]) -> Self {
        if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
            Self(u64::from_le_bytes(first), u64::from_le_bytes(last))
        } else if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
            Self(u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into())
        } else if let (Some(&first), Some(&last)) = (text.first(), text.last()) {
            Self(u16::from_le_bytes([first, text[text.len() / 2]]).into(), last.into())
        } else {
            Self(0, 0)
        }
    }
}

/// Is `a == b`, with no loop for the usual length of a key.
#[inline]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && Ends::of(a) == Ends::of(b)
        && (a.len() <= Ends::WHOLE || a.as_chunks::<8>().0.iter().eq(b.as_chunks::<8>().0))
}
