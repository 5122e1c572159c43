;; Emits one event of 40 MiB.
(func (export "flumewasm_process") (param i32) (result i32)
  (drop (memory.grow (i32.const 640)))
  (call $emit (call $table (i32.const 1) (i32.const 0) (i32.const 41943040)) (i32.const 0) (i32.const 41943040)))
