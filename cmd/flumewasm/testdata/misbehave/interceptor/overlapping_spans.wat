;; Emits the same MiB a million times.
(func (export "flumewasm_process") (param i32) (result i32)
  (drop (memory.grow (i32.const 320)))
  (call $emit (call $table (i32.const 1000000) (i32.const 0) (i32.const 1048576)) (i32.const 0) (i32.const 1048576)))
