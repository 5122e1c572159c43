;; Takes in a transaction that has put.
(func (export "flumewasm_process") (param i32) (result i32)
  (local $tx i32)
  (local.set $tx (call $get_transaction))
  (drop (call $put (local.get $tx) (i32.const 0) (call $table (i32.const 1) (i32.const 0) (i32.const 1)) (i32.const 0) (i32.const 1)))
  (drop (call $take (local.get $tx) (i32.const 1) (i32.const 0)))
  (call $commit (local.get $tx)))
