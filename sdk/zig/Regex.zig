//! A pattern in RE2 syntax, matched against the bodies of a whole batch at a time.
const Batch = @import("Batch.zig");
const Event = @import("Event.zig");
const Kernel = @import("Kernel.zig");
const Regex = @This();
const Table = @import("Table.zig");
const host = @import("host.zig");
const std = @import("std");

kernel: Kernel,
/// With group 0, the whole match.
groups: usize = 1,

pub fn init(pattern: []const u8) host.Error!Regex {
    var regex: Regex = .{ .kernel = try .init("regex", .{ .pattern = pattern, .mode = .first }) };
    var info = regex.kernel.info;
    while (info.nextValue("group")) |_| regex.groups += 1;
    return regex;
}

pub fn deinit(regex: *Regex) void {
    regex.kernel.deinit();
}

/// Finds each event's first match, for `group`.
pub fn find(regex: *Regex, batch: *const Batch) host.Error!void {
    _ = try regex.kernel.apply(batch);
}

/// Returns the text of a group in an event's match, if it took part.
pub fn group(regex: *const Regex, event: Event, number: usize) ?[]const u8 {
    const spans = std.mem.bytesAsSlice(Table.Span, regex.kernel.result.items);
    const at = event.index * regex.groups + number;
    if (number >= regex.groups or at >= spans.len or spans[at].offset == std.math.maxInt(u32)) return null;
    return event.table.bytes(spans[at]);
}
