;; Never returns, with a put left open.
(func (export "flumewasm_process") (param i32) (result i32)
  (drop (call $put (call $get_transaction) (i32.const 0) (call $table (i32.const 1) (i32.const 0) (i32.const 1)) (i32.const 0) (i32.const 1)))
  (loop (br 0))
  (i32.const 0))
