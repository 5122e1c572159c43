;; Puts in a transaction that has taken.
(func (export "flumewasm_process") (param i32) (result i32)
  (local $tx i32)
  (local.set $tx (call $get_transaction))
  (if (i32.le_s (call $take (local.get $tx) (i32.const 1) (i32.const 1000)) (i32.const 0)) (then (return (i32.const 1))))
  (drop (call $put (local.get $tx) (i32.const 0) (call $table (i32.const 1) (i32.const 0) (i32.const 1)) (i32.const 0) (i32.const 1)))
  (call $commit (local.get $tx)))
