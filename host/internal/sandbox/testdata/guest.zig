// Allocation, sorting, vectors and bulk memory, folded into one number.
const std = @import("std");

export fn run(seed: u32) u32 {
    const allocator = std.heap.wasm_allocator;
    const values = allocator.alloc(u32, 8 * (seed + 1)) catch return 0;
    defer allocator.free(values);
    const half = values.len / 2;
    @memset(values, seed);
    for (values[0..half], 0..) |*value, i| value.* = std.hash.Crc32.hash(std.mem.asBytes(&i)) ^ seed;
    @memcpy(values[half..], values[0..half]);
    std.sort.heap(u32, values, {}, std.sort.asc(u32));
    var lanes: @Vector(4, u32) = @splat(seed);
    var i: usize = 0;
    while (i < values.len) : (i += 4) {
        const next: @Vector(4, u32) = values[i..][0..4].*;
        lanes = lanes *% @Vector(4, u32){ 3, 5, 7, 9 } +% next;
    }
    return @reduce(.Xor, lanes);
}
