;; Emits a body whose end wraps around to lie within the data.
(func (export "flumewasm_process") (param i32) (result i32)
  (call $emit (call $table (i32.const 1) (i32.const -8) (i32.const 16)) (i32.const 0) (i32.const 16)))
