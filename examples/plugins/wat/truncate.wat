;; An interceptor with no SDK. It cuts each body to max_size bytes, and never within a character of UTF-8.
;; docs/abi.md explains every number here.
(module
  (import "flumewasm" "fetch" (func $fetch (param i32 i32) (result i32)))
  (import "flumewasm" "reply" (func $reply (param i32 i32) (result i32)))
  (import "flumewasm" "emit" (func $emit (param i32 i32 i32 i32) (result i32)))
  (memory 1)
  (global $max (mut i32) (i32.const 0))
  (data (i32.const 0)
    "{\"plugins\":[{\"kind\":\"interceptor\",\"name\":\"truncate\",\"stateless\":true,\"help\":\"Shortens long bodies.\","
    "\"options\":[{\"name\":\"max_size\",\"type\":\"size\",\"default\":\"4KiB\",\"max\":\"1GiB\"}]}]}")

  (func (export "flumewasm_abi_v1"))
  (func (export "flumewasm_describe") (result i32) (call $reply (i32.const 0) (i32.const 178)))

  ;; Copies the pending bytes to address 256.
  (func $load (param $size i32) (local $lacking i32)
    (local.set $lacking (i32.sub (i32.add (i32.shr_u (local.get $size) (i32.const 16)) (i32.const 2)) (memory.size)))
    (if (i32.gt_s (local.get $lacking) (i32.const 0)) (then (drop (memory.grow (local.get $lacking)))))
    (drop (call $fetch (i32.const 256) (local.get $size))))

  ;; Steps over a key or a value of the options.
  (func $next (param $at i32) (result i32) (i32.add (i32.add (local.get $at) (i32.const 4)) (i32.load (local.get $at))))

  (func (export "flumewasm_configure") (param $size i32) (result i32) (local $at i32) (local $end i32)
    (call $load (local.get $size))
    (local.set $at (i32.const 256))
    (loop $pairs ;; max_size has a default, so it is there. Its name is the i64 below.
      (if (i64.ne (i64.load offset=4 (local.get $at)) (i64.const 0x657a69735f78616d))
        (then (local.set $at (call $next (call $next (local.get $at)))) (br $pairs))))
    (local.set $end (call $next (local.tee $at (call $next (local.get $at)))))
    (local.set $at (i32.add (local.get $at) (i32.const 4)))
    (loop $digits
      (global.set $max (i32.add (i32.mul (global.get $max) (i32.const 10)) (i32.sub (i32.load8_u (local.get $at)) (i32.const 48))))
      (br_if $digits (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (local.get $end))))
    (i32.const 0))

  ;; Returns the length to keep of a body that is too long.
  (func $cut (param $body i32) (result i32) (local $length i32)
    (local.set $length (global.get $max))
    (loop $back ;; a byte 10xxxxxx continues a character, and at most three do
      (if (i32.and
            (i32.eq (i32.shr_u (i32.load8_u (i32.add (local.get $body) (local.get $length))) (i32.const 6)) (i32.const 2))
            (i32.and (i32.ne (local.get $length) (i32.const 0)) (i32.lt_u (i32.sub (global.get $max) (local.get $length)) (i32.const 3))))
        (then (local.set $length (i32.sub (local.get $length) (i32.const 1))) (br $back))))
    (local.get $length))

  ;; Shortens spans in the table, and hands the same buffers back.
  (func (export "flumewasm_process") (param $size i32) (result i32) (local $row i32) (local $end i32) (local $data i32)
    (call $load (local.get $size))
    (local.set $data (i32.sub (i32.add (i32.const 256) (local.get $size)) (i32.load (i32.const 268))))
    (local.set $end (i32.add (local.tee $row (i32.const 280)) (i32.mul (i32.load (i32.const 256)) (i32.const 20))))
    (loop $rows
      (if (i32.lt_u (local.get $row) (local.get $end))
        (then
          (if (i32.gt_u (i32.load offset=4 (local.get $row)) (global.get $max))
            (then (i32.store offset=4 (local.get $row) (call $cut (i32.add (local.get $data) (i32.load (local.get $row)))))))
          (local.set $row (i32.add (local.get $row) (i32.const 20)))
          (br $rows))))
    (call $emit (i32.const 256) (i32.sub (local.get $data) (i32.const 256)) (local.get $data) (i32.load (i32.const 268)))))
