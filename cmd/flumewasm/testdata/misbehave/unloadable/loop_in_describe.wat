;; Never describes itself.
(func (export "flumewasm_describe") (result i32)
  (loop (br 0))
  (i32.const 0))
