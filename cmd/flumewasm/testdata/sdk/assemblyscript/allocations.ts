import { Level, log, Status } from "./flumewasm";

/** The test has the collector call this for each object that it frees. */
export function countFreed(_object: usize): void {
  add(1);
}

// The collector is compiled before any global of this file.
function add(count: i32): i32 {
  const total = memory.data(4, 4);
  store<i32>(total, load<i32>(total) + count);
  return load<i32>(total);
}

export function report(): i32 {
  __collect();
  log(Level.Info, `allocations ${add(0)}`);
  return Status.Ok;
}
