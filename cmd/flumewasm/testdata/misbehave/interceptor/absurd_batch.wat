;; Emits a table that claims four billion events.
(data (i32.const 0) "\ff\ff\ff\ff")
(func (export "flumewasm_process") (param i32) (result i32)
  (call $emit (i32.const 0) (i32.const 24) (i32.const 0) (i32.const 0)))
