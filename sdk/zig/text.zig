//! Scanning. Each turn of a loop is metered, so these take many bytes at a time.
const std = @import("std");

/// Returns the place of a byte's first occurrence. It is faster in a plugin than `std.mem.indexOfScalar`.
pub inline fn findByte(bytes: []const u8, byte: u8) ?usize {
    if (bytes.len >= 64) return scan(64, bytes, byte);
    if (bytes.len >= 16) return scan(16, bytes, byte);
    for (bytes, 0..) |other, at| if (other == byte) return at;
    return null;
}

/// Searches `step` bytes at a time. The last step overlaps the one before.
inline fn scan(comptime step: usize, bytes: []const u8, byte: u8) ?usize {
    @setRuntimeSafety(false);
    const Block = @Vector(16, u8);
    const last = bytes.len - step;
    var at: usize = 0;
    while (true) : (at = @min(at + step, last)) {
        const blocks: *align(1) const volatile [step / 16]Block = @ptrCast(bytes.ptr + at);
        var found: u64 = 0;
        inline for (1..blocks.len + 1) |back| { // so that one bounds check covers all the loads
            found = found << 16 | @as(u16, @bitCast(blocks[blocks.len - back] == @as(Block, @splat(byte))));
        }
        if (found != 0) return at + @ctz(found);
        if (at == last) return null;
    }
}

/// The first and last bytes of a text. With its length they tell it from any other, up to `whole` bytes.
pub const Ends = struct {
    first: u64 = 0,
    last: u64 = 0,

    pub const whole = 16;

    pub inline fn of(text: []const u8) Ends {
        @setRuntimeSafety(false);
        inline for (.{ u64, u32 }) |Word| {
            const size = @sizeOf(Word);
            if (text.len >= size) return .{
                .first = std.mem.readInt(Word, text[0..size], .little),
                .last = std.mem.readInt(Word, text[text.len - size ..][0..size], .little),
            };
        }
        if (text.len == 0) return .{};
        return .{ .first = text[0] | @as(u64, text[text.len / 2]) << 8, .last = text[text.len - 1] };
    }
};
