//! A source's puts or a sink's takes, with changes to its cursor. It ends with the `poll` or `drain` that began it.
const Batch = @import("Batch.zig");
const Error = host.Error;
const Handle = @import("Handle.zig");
const Transaction = @This();
const encode = @import("encoding.zig").encode;
const host = @import("host.zig");

/// 0 once it has ended.
handle: i32,
taken: u32 = 0,

pub fn begin() Error!Transaction {
    return .{ .handle = try host.check(host.get_transaction()) };
}

/// Adds a copy of a batch. `client` is the connection or request that it came from, which may tell its tenant.
pub fn put(tx: *Transaction, batch: *Batch, client: ?Handle) Error!void {
    try batch.table.tidy();
    const table = try batch.table.encode(0, batch.len());
    const id = if (client) |handle| handle.id else 0;
    _ = try host.check(host.put(tx.handle, id, table.ptr, table.len, batch.table.data().ptr, batch.size()));
}

/// Replaces the batch's events with up to `max_events` from the channel, waiting up to `wait_ms` for the first.
/// After false, for none, or `error.Stopping`, deliver and commit what was taken before.
pub fn take(tx: *Transaction, batch: *Batch, max_events: u31, wait_ms: u31) Error!bool {
    batch.clear();
    const size = host.take(tx.handle, max_events, wait_ms);
    if (size == 0) return false;
    try batch.table.load(size);
    batch.table.tx = tx.handle;
    batch.table.first_in_tx = tx.taken;
    tx.taken += batch.len();
    return true;
}

/// Stores a key with the commit. The value is bytes or a number, and an empty one deletes the key.
pub fn setCursor(tx: *Transaction, key: []const u8, value: anytype) Error!void {
    const bytes = try encode(value);
    _ = try host.check(host.set_cursor(tx.handle, key.ptr, key.len, bytes.ptr, bytes.len));
}

/// Ends the transaction, except with `Full`, `Throttled` and `Stopping`: then commit again, or roll back.
pub fn commit(tx: *Transaction) Error!void {
    _ = host.check(host.commit(tx.handle)) catch |err| {
        if (err != error.Full and err != error.Throttled and err != error.Stopping) tx.handle = 0;
        return err;
    };
    tx.handle = 0;
}

/// Does nothing to a transaction that has ended, so it can be deferred.
pub fn rollback(tx: *Transaction) void {
    if (tx.handle != 0) _ = host.rollback(tx.handle);
    tx.handle = 0;
}
