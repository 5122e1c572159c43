// Allocation, formatting, trait objects, recursion and SIMD, folded into one number; and tight loops to time.
use std::arch::wasm32::*;
use std::collections::BTreeMap;
use std::hint::black_box;

static mut TEXT: [u8; 1 << 16] = [b'x'; 1 << 16];

fn text() -> &'static [u8] {
    black_box(unsafe { &*std::ptr::addr_of!(TEXT) })
}

fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1).wrapping_add(fibonacci(n - 2)) }
}

fn hash(seed: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(seed, |h, &b| (h ^ b as u32).wrapping_mul(16777619))
}

#[no_mangle]
pub extern "C" fn run(seed: u32) -> u32 {
    let steps: [Box<dyn Fn(u32) -> u32>; 2] = [Box::new(|x| fibonacci(x % 12)), Box::new(move |x| x.rotate_left(seed))];
    let mut seen = BTreeMap::new();
    for i in 0..seed {
        let value = black_box(&steps)[i as usize % 2](i);
        seen.insert(format!("{:x}-{:.2}", value, i as f64 / 7.0), vec![i as u8; i as usize % 300]);
    }
    let mut lanes = u32x4_splat(seed);
    for (key, bytes) in &seen {
        let mixed = u32x4_splat(hash(hash(seed, key.as_bytes()), &bytes.clone()));
        lanes = i32x4_add(i32x4_mul(i32x4_shuffle::<1, 2, 3, 4>(lanes, mixed), u32x4(3, 5, 7, 9)), mixed);
    }
    u32x4_extract_lane::<0>(lanes) ^ u32x4_extract_lane::<3>(lanes)
}

#[no_mangle]
pub extern "C" fn find_byte(wanted: u32) -> u32 {
    text().iter().position(|&b| b == wanted as u8).unwrap_or(0) as u32
}

#[no_mangle]
pub extern "C" fn hash_bytes(seed: u32) -> u32 {
    hash(seed, text())
}
