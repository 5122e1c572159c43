// What the standard library would otherwise import from JavaScript. The compiler's option --use names them.

import { fd_write, random_get } from "./imports/wasi_snapshot_preview1";

/** Seeds Math.random. */
export function seed(): f64 {
  const random = memory.data(8, 8);
  random_get(random, 8);
  return f64(load<u64>(random) >> 11);
}

/** Reports an exception. It allocates nothing, as memory may have run out. */
export function abort(text: string | null, file: string | null, line: u32, _column: u32): void {
  writeText("panic: ");
  if (text) writeText(text);
  writeText(" at ");
  if (file) writeText(file);
  writeText(":");
  const end = memory.data(11) + 11;
  let start = end - 1;
  store<u8>(start, 0x0a);
  for (let rest = line; rest > 0; rest /= 10) store<u8>(--start, 0x30 + (rest % 10));
  writeError(start, end - start);
  unreachable();
}

function writeText(text: string): void {
  const room = memory.data(3 * 1024);
  writeError(room, String.UTF8.encodeUnsafe(changetype<usize>(text), min(text.length, 1024), room));
}

function writeError(start: usize, size: usize): void {
  const words = memory.data(12, 4);
  store<usize>(words, start);
  store<usize>(words, size, 4);
  fd_write(2, words, 1, words + 8);
}
