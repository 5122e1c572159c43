const fw = @import("flumewasm");
const std = @import("std");

pub const panic = fw.panic;

comptime {
    fw.exportPlugins(&.{Printer});
}

const Printer = struct {
    prefix: []const u8,
    output: fw.Handle,
    lines: std.ArrayList(u8) = .empty,

    pub const name = "__NAME__";
    pub const help = "Prints each body behind a prefix.";
    pub const options = [_]fw.Option{
        .{ .name = "prefix", .type = .string, .help = "What each line starts with." },
        .{ .name = "output", .type = .stdout },
    };

    pub fn init(values: fw.Pairs) !Printer {
        return .{
            .prefix = try values.get(?[]const u8, "prefix") orelse "",
            .output = try values.get(fw.Handle, "output"),
        };
    }

    /// Return once the events are safe. After an error they come again.
    pub fn deliver(self: *Printer, batch: *fw.Batch) !void {
        self.lines.clearRetainingCapacity();
        for (0..batch.len()) |index| {
            try self.lines.appendSlice(fw.allocator, self.prefix);
            try self.lines.appendSlice(fw.allocator, batch.at(index).body());
            try self.lines.append(fw.allocator, '\n');
        }
        try self.output.write(self.lines.items);
    }
};
