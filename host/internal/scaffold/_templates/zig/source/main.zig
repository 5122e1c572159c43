const fw = @import("flumewasm");
const std = @import("std");

pub const panic = fw.panic;

comptime {
    fw.exportPlugins(&.{Counter});
}

const Counter = struct {
    up_to: u64,
    last: u64 = 0,
    batch: fw.Batch = .{},

    pub const name = "__NAME__";
    pub const help = "Counts, and goes on where it left off.";
    pub const options = [_]fw.Option{
        .{ .name = "up_to", .type = .int, .default = "10", .min = "0", .help = "The last number." },
    };

    pub fn init(values: fw.Pairs) !Counter {
        return .{ .up_to = try values.get(u64, "up_to") };
    }

    pub fn poll(self: *Counter) !fw.Step {
        // The cursor commits with the events, so it is right after a failure or a restart too.
        const cursor = try fw.cursor();
        self.last = try cursor.get(?u64, "last") orelse 0;
        if (self.last >= self.up_to) return .done;
        self.batch.clear();
        var digits: [20]u8 = undefined;
        for (0..@min(self.up_to - self.last, 1000)) |i| {
            _ = try self.batch.add(try std.fmt.bufPrint(&digits, "{d}", .{self.last + i + 1}));
        }
        try self.batch.send(self);
        return .again;
    }

    pub fn mark(self: *Counter, tx: *fw.Transaction, count: usize) !void {
        try tx.setCursor("last", self.last + count);
    }
};
