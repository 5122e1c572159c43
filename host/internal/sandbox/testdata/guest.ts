// A start section, the collector, strings, indirect calls and SIMD, folded into one number.
const words = "the quick brown fox".split(" ");

export function run(seed: i32): i32 {
  const counts = new Map<string, i32>();
  for (let i = 0; i < seed; i++) {
    const key = words[i % words.length].repeat(i % 7) + (i % 97).toString();
    counts.set(key, (counts.has(key) ? counts.get(key) : 0) + i);
  }
  const keys = counts.keys().sort((a: string, b: string): i32 => (a < b ? -1 : a > b ? 1 : 0));
  let lanes = i32x4.splat(seed);
  for (let i = 0; i < keys.length; i++) {
    lanes = i32x4.add(i32x4.mul(lanes, i32x4(3, 5, 7, 9)), i32x4.splat(counts.get(keys[i]) + keys[i].length));
  }
  return i32x4.extract_lane(lanes, 0) ^ i32x4.extract_lane(lanes, 3);
}
