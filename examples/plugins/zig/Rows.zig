//! Reads the rows of CSV text.
const Rows = @This();
const std = @import("std");

text: []u8,
/// No more text will come, so the last row needs no line end.
final: bool,
at: usize = 0,

/// Returns the next whole row that has more than blanks and commas, without its line end.
pub fn next(rows: *Rows) ?[]u8 {
    while (rows.at < rows.text.len) {
        const rest = rows.text[rows.at..];
        const end = endOf(rest, '\n');
        if (end == rest.len and !rows.final) return null;
        rows.at += @min(end + 1, rest.len);
        const row = rest[0..std.mem.trimEnd(u8, rest[0..end], "\r").len];
        if (std.mem.trim(u8, row, " \t,").len > 0) return row;
    }
    return null;
}

/// Finds the first `delimiter` outside quotes. A quote within a bare field, as in 5" disk, is plain text.
fn endOf(text: []const u8, delimiter: u8) usize {
    var quoted = false;
    var may_open = true;
    for (text, 0..) |c, i| {
        if (c == delimiter and !quoted) return i;
        const toggles = c == '"' and (quoted or may_open);
        if (toggles) quoted = !quoted;
        may_open = toggles or c == ',';
    }
    return text.len;
}

pub fn countFields(row: []const u8) usize {
    var count: usize = 0;
    var at: usize = 0;
    while (at <= row.len) : (count += 1) at += endOf(row[at..], ',') + 1;
    return count;
}

/// Takes the first field off a row, and removes its quotes in place.
pub fn takeField(row: *[]u8) []const u8 {
    const field = row.*[0..endOf(row.*, ',')];
    row.* = row.*[@min(field.len + 1, row.len)..];
    if (field.len == 0 or field[0] != '"') return field;
    var length: usize = 0;
    var i: usize = 1;
    while (i < field.len) : (i += 1) {
        if (field[i] == '"') i += 1;
        if (i == field.len) break;
        field[length] = field[i];
        length += 1;
    }
    return field[0..length];
}
