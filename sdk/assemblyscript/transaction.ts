import { Batch } from "./batch";
import { Bytes } from "./bytes";
import { check, lastStatus, Status } from "./host";
import * as host from "./imports/flumewasm";
import { fetchPairs, Pairs } from "./pairs";
import { Handle, sleep } from "./resource";
import { ROW_SIZE } from "./table";

export let batchSize = 1;

export function setBatchSize(size: i32): void {
  batchSize = max(size, 1);
}

/** A source's puts or a sink's takes, with changes to its cursor. One that is open when its method returns rolls back. */
export class Transaction {
  private taken: i32 = 0;

  private constructor(private handle: i32) {}

  static begin(): Transaction | null {
    const handle = check(host.get_transaction());
    return handle < 0 ? null : new Transaction(handle);
  }

  get isOpen(): bool {
    return this.handle !== 0;
  }

  /** Adds a copy of a batch. `client` is the connection or request that it came from, which may tell its tenant. */
  put(batch: Batch, client: Handle | null = null): i32 {
    batch.table.tidy();
    return this.putRange(batch, client ? client.id : 0, 0, batch.length);
  }

  /** @internal */
  putRange(batch: Batch, client: i32, from: i32, to: i32): i32 {
    const table = batch.table.encode(from, to);
    return check(host.put(this.handle, client, table.pointer, table.length, batch.table.data, batch.size));
  }

  /**
   * Replaces the batch's events with up to `maxEvents` from the channel, and returns how many.
   * After 0 or Stopping, deliver and commit what was taken before.
   */
  take(batch: Batch, maxEvents: i32, waitMs: i32): i32 {
    batch.clear();
    const size = check(host.take(this.handle, maxEvents, waitMs));
    if (size <= 0) return size;
    batch.table.load(size);
    batch.table.tx = this.handle;
    batch.table.firstInTx = this.taken;
    this.taken += batch.length;
    return batch.length;
  }

  /** Stores a key with the commit. An empty value deletes it. */
  setCursor<K, V>(key: K, value: V): i32 {
    const name = Bytes.from(key);
    const bytes = Bytes.from(value);
    return check(host.set_cursor(this.handle, name.pointer, name.length, bytes.pointer, bytes.length));
  }

  /** Ends the transaction, except with Full, Throttled and Stopping: then commit again, or roll back. */
  commit(): i32 {
    const status = check(host.commit(this.handle));
    if (status !== Status.Full && status !== Status.Throttled && status !== Status.Stopping) this.handle = 0;
    return status;
  }

  /** Does nothing to a transaction that has ended. */
  rollback(): void {
    if (this.isOpen) host.rollback(this.handle);
    this.handle = 0;
  }
}

/** Returns the component's committed cursor. */
export function cursor(): Pairs | null {
  return fetchPairs(host.get_cursor());
}

export interface Marker {
  /** Sets the cursor for the moment when the first `count` events of a batch are committed. */
  mark(tx: Transaction, count: i32): i32;
}

/**
 * Commits the events and clears the batch. It waits while a channel is full, and uses several transactions where one
 * is too large. After a failure, the batch holds the events that were not committed.
 * Pass a marker for input that can be read again: it then gives up when the agent stops.
 */
export function send(batch: Batch, marker: Marker | null = null): i32 {
  batch.table.tidy();
  for (let sent = 0, step = batchSize; sent < batch.length; ) {
    const end = sent + min(step, batch.length - sent);
    const tx = Transaction.begin();
    const status = tx ? sendRange(tx, batch, marker, sent, end) : lastStatus();
    if (tx) tx.rollback();
    if (status === Status.Ok) {
      sent = end;
    } else if (status === Status.TooLarge && end - sent > 1) {
      step = (end - sent) / 2;
    } else {
      const rest = batch.table.rows.bytes.slice(sent * ROW_SIZE);
      batch.table.rows.truncate().append(rest);
      batch.table.tailOwner = -1;
      return status;
    }
  }
  batch.clear();
  return Status.Ok;
}

function sendRange(tx: Transaction, batch: Batch, marker: Marker | null, from: i32, to: i32): i32 {
  let status = tx.putRange(batch, 0, from, to);
  while (status === Status.Throttled) status = sleep(50) < 0 ? lastStatus() : tx.putRange(batch, 0, from, to);
  if (marker && status >= 0) status = marker.mark(tx, to);
  if (status < 0) return status;
  do {
    status = tx.commit();
  } while (tx.isOpen && !(marker && status === Status.Stopping));
  return status;
}
