const fw = @import("flumewasm");
const std = @import("std");

pub const panic = fw.panic;

comptime {
    fw.exportPlugins(&.{ByPrefix});
}

const ByPrefix = struct {
    prefix: []const u8,
    matching: u64,
    otherwise: u64,

    pub const name = "__NAME__";
    pub const help = "Routes by the start of the body.";
    pub const options = [_]fw.Option{
        .{ .name = "prefix", .type = .string, .default = "ERROR", .help = "How a matching body starts." },
        .{ .name = "matching", .type = .channel, .shape = .list, .help = "Where matching events go." },
        .{ .name = "otherwise", .type = .channel, .shape = .list, .help = "Where the others go." },
    };

    pub fn init(values: fw.Pairs) !ByPrefix {
        return .{
            .prefix = try values.get([]const u8, "prefix"),
            .matching = try values.channels("matching"),
            .otherwise = try values.channels("otherwise"),
        };
    }

    pub fn select(self: *ByPrefix, batch: *fw.Batch, routes: []fw.Route) !void {
        for (routes, 0..) |*route, index| {
            const matches = std.mem.startsWith(u8, batch.at(index).body(), self.prefix);
            route.required = if (matches) self.matching else self.otherwise;
        }
    }
};
