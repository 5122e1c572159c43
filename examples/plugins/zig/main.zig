//! A source for CSV files. The first row names the columns: one becomes the body, and the others headers.
const Rows = @import("Rows.zig");
const fw = @import("flumewasm");
const std = @import("std");

pub const panic = fw.panic;

comptime {
    fw.exportPlugins(&.{Csv});
}

const max_row = 1 << 20;
const max_columns = 256;
const byte_order_mark = "\xef\xbb\xbf";

var title_text: [64 << 10]u8 = undefined;
var row_text: [max_row]u8 = undefined;

const Csv = struct {
    files: fw.Handle,
    body_column: []const u8,
    once: bool,
    batch: fw.Batch = .{},
    listing: std.ArrayList(u8) = .empty,

    // Of the file being read.
    file_name: []const u8 = "",
    inode: u64 = 0,
    columns: std.ArrayList([]const u8) = .empty,
    row_ends: std.ArrayList(u64) = .empty,

    pub const name = "csv";
    pub const help = "Reads the rows of CSV files, and follows files that grow.";
    pub const options = [_]fw.Option{
        .{ .name = "files", .type = .glob, .required = true, .help = "The files, in UTF-8 with commas." },
        .{ .name = "body", .type = .string, .required = true, .help = "The column that becomes the body." },
    };

    pub fn init(values: fw.Pairs) !Csv {
        return .{
            .files = try values.get(fw.Handle, "files"),
            .body_column = try values.get([]const u8, "body"),
            .once = try values.get(bool, "@once"),
        };
    }

    /// Reads a piece of each file. One that is at fault holds up no other.
    pub fn poll(self: *Csv) !fw.Step {
        const cursor = try fw.cursor();
        var files = try self.files.control("list", .{}, &self.listing);
        var step: fw.Step = if (self.once) .done else .idle;
        while (files.next()) |file| {
            const stat = fw.Handle.Stat.from(file.value);
            const known = try cursor.get(fw.Pairs, file.key);
            var offset = try known.get(?u64, "offset") orelse 0;
            if (try known.get(?u64, "inode") != stat.inode or offset > stat.size) offset = 0; // it was replaced
            if (offset == stat.size) continue;
            if (self.read(file.key, stat, offset)) |progress| {
                if (progress) step = .again;
            } else |err| {
                if (err == error.Stopping) return err;
                fw.log(.err, "{s}: {s}", .{ file.key, fw.message(err) });
            }
        }
        return step;
    }

    fn read(self: *Csv, file_name: []const u8, stat: fw.Handle.Stat, offset: u64) !bool {
        const file = try self.files.openFile(file_name, .read);
        defer file.close();
        const settled = self.once or stat.modified_ns + std.time.ns_per_s < fw.now();
        const start = @max(offset, try self.readTitles(file, settled) orelse return false);
        const size = try file.readAt(&row_text, start);
        var rows: Rows = .{ .text = row_text[0..size], .final = settled and size < max_row and start + size == stat.size };

        self.batch.clear();
        self.row_ends.clearRetainingCapacity();
        while (self.batch.len() < 1000) {
            try self.addRow(rows.next() orelse break);
            try self.row_ends.append(fw.allocator, start + rows.at);
        }
        if (self.batch.len() == 0) {
            return if (size == max_row) fw.fail("byte {d}: no row ends within 1 MiB; is a quote open?", .{start}) else false;
        }
        self.file_name = file_name;
        self.inode = stat.inode;
        try self.batch.send(self);
        return true;
    }

    pub fn mark(self: *Csv, tx: *fw.Transaction, count: usize) !void {
        try tx.setCursor(self.file_name, .{ .inode = self.inode, .offset = self.row_ends.items[count - 1] });
    }

    /// Returns where the first row ends, if it has.
    fn readTitles(self: *Csv, file: fw.Handle, settled: bool) !?usize {
        const text = title_text[0..try file.readAt(&title_text, 0)];
        var rows: Rows = .{ .text = text, .final = settled and text.len < title_text.len };
        if (std.mem.startsWith(u8, text, byte_order_mark)) rows.at = byte_order_mark.len;
        var row = rows.next() orelse return if (text.len < title_text.len) null else fw.fail("the first row is over 64 KiB", .{});
        try self.columns.resize(fw.allocator, Rows.countFields(row));
        if (self.columns.items.len > max_columns) return fw.fail("there are over {d} columns", .{max_columns});
        for (self.columns.items) |*column| column.* = std.mem.trim(u8, Rows.takeField(&row), " ");
        for (self.columns.items) |column| if (self.isBody(column)) return rows.at;
        return fw.fail("the first row, read as UTF-8 with commas, names no column \"{s}\"", .{self.body_column});
    }

    fn isBody(self: *Csv, column: []const u8) bool {
        return std.ascii.eqlIgnoreCase(column, self.body_column);
    }

    fn addRow(self: *Csv, row: []u8) !void {
        if (Rows.countFields(row) != self.columns.items.len) {
            const event = try self.batch.add(row);
            return event.setHeader("csv_error", "the number of fields differs from that of the first row");
        }
        const event = try self.batch.add("");
        var rest = row;
        for (self.columns.items) |column| {
            const field = Rows.takeField(&rest);
            if (column.len + field.len == 0) continue; // a comma at the end of each line
            if (self.isBody(column)) try event.setBody(field) else try event.setHeader(column, field);
        }
    }
};
