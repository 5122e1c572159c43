// The compiler takes the name of the imports' module from the name of this file.

export declare function fd_write(fd: i32, parts: usize, count: i32, written: usize): i32;
export declare function clock_time_get(clock: i32, precision: u64, nanos: usize): i32;
export declare function random_get(buffer: usize, size: i32): i32;
