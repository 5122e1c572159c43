// Room for views, which is reused after every call from the agent, so that they make no work for the collector.

const CHUNK_SIZE: usize = 64 * 1024;

let chunks: ArrayBuffer[] = [];
let chunksUsed = 0;
let next: usize = 0;
let end: usize = 0;
let pinned: Object[] = [];
const lasting: Object[] = [];

/** Changes whenever the arena is reset. */
export let epoch: u64 = 1;

export function allocate(size: usize): usize {
  const start = next;
  const rounded = (size + 3) & ~3;
  if (end - start <= rounded) return allocateChunk(rounded);
  next = start + rounded;
  return start;
}

/** Allocates and fills two words, which is what a view or an event is. */
export function allocatePair(first: usize, second: i32): usize {
  const start = inline.always(allocate(8));
  store<i32>(start, second, 4);
  store<usize>(start, first);
  return start;
}

function allocateChunk(size: usize): usize {
  if (size >= CHUNK_SIZE) return changetype<usize>(pin(new ArrayBuffer(i32(size))));
  if (chunksUsed === chunks.length) chunks.push(new ArrayBuffer(i32(CHUNK_SIZE)));
  const start = changetype<usize>(chunks[chunksUsed++]);
  next = start + size;
  end = start + CHUNK_SIZE;
  return start;
}

/** Keeps the collector from freeing memory that a view points into. */
export function pin<T>(memory: T): T {
  pinned.push(memory);
  return memory;
}

export function reset(): void {
  pinned.length = 0;
  chunksUsed = 0;
  next = end = 0;
  epoch++;
}

/** Makes the views so far last for ever. */
export function freeze(): void {
  lasting.push(chunks);
  lasting.push(pinned);
  chunks = [];
  pinned = [];
  reset();
}
