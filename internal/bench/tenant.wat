;; A tenant's interceptor. It overwrites the first byte of each body with "+", but spins for ever if that is "!".
(module
  (import "flumewasm" "fetch" (func $fetch (param i32 i32) (result i32)))
  (import "flumewasm" "reply" (func $reply (param i32 i32) (result i32)))
  (import "flumewasm" "emit" (func $emit (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "{\"plugins\":[{\"kind\":\"interceptor\",\"name\":\"mark\"}]}")
  (func (export "flumewasm_abi_v1"))
  (func (export "flumewasm_describe") (result i32) (call $reply (i32.const 0) (i32.const 50)))
  (func (export "flumewasm_configure") (param i32) (result i32) (i32.const 0))
  (func (export "flumewasm_process") (param $size i32) (result i32)
    (local $table i32) (local $row i32) (local $body i32)
    (if (i32.ge_u (i32.shr_u (local.get $size) (i32.const 16)) (memory.size))
      (then (drop (memory.grow (i32.shr_u (local.get $size) (i32.const 16))))))
    (drop (call $fetch (i32.const 0) (local.get $size)))
    (local.set $table (i32.sub (local.get $size) (i32.load (i32.const 12))))
    (loop $rows
      (local.set $body (i32.add (local.get $table) (i32.load offset=24 (local.get $row))))
      (loop $spin (br_if $spin (i32.eq (i32.load8_u (local.get $body)) (i32.const 33))))
      (i32.store8 (local.get $body) (i32.const 43))
      (br_if $rows (i32.lt_u
        (local.tee $row (i32.add (local.get $row) (i32.const 20)))
        (i32.mul (i32.load (i32.const 0)) (i32.const 20)))))
    (call $emit (i32.const 0) (local.get $table) (local.get $table) (i32.load (i32.const 12)))))
