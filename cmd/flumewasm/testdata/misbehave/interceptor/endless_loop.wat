;; Never returns.
(func (export "flumewasm_process") (param i32) (result i32)
  (loop (br 0))
  (i32.const 0))
