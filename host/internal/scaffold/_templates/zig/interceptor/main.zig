const fw = @import("flumewasm");

pub const panic = fw.panic;

comptime {
    fw.exportPlugins(&.{FirstWord});
}

const FirstWord = struct {
    header: []const u8,

    pub const name = "__NAME__";
    pub const help = "Copies the first word of the body to a header.";
    pub const stateless = true; // what it makes of an event depends on no other event
    pub const options = [_]fw.Option{
        .{ .name = "header", .type = .string, .default = "word", .help = "The header to set." },
    };

    pub fn init(values: fw.Pairs) !FirstWord {
        return .{ .header = try values.get([]const u8, "header") };
    }

    pub fn intercept(self: *FirstWord, batch: *fw.Batch) !void {
        for (0..batch.len()) |index| {
            const event = batch.at(index);
            const body = event.body();
            if (body.len == 0) {
                event.drop();
                continue;
            }
            try event.setHeader(self.header, body[0 .. fw.findByte(body, ' ') orelse body.len]);
        }
    }
};
