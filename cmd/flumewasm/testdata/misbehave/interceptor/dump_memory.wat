;; Keeps every batch that it is offered, and whatever else fetch will give, and emits its whole memory as one event.
(global $free (mut i32) (i32.const 69632))
(func (export "flumewasm_process") (param i32) (result i32)
  (drop (memory.grow (i32.add (i32.shr_u (local.get 0) (i32.const 16)) (i32.const 1))))
  (global.set $free (i32.add (global.get $free)
    (call $fetch (global.get $free) (i32.sub (i32.shl (memory.size) (i32.const 16)) (global.get $free)))))
  (call $emit (call $table (i32.const 1) (i32.const 0) (i32.shl (memory.size) (i32.const 16)))
    (i32.const 0) (i32.shl (memory.size) (i32.const 16))))
