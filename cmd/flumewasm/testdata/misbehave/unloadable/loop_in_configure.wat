;; Never returns from being configured.
(func (export "flumewasm_configure") (param i32) (result i32)
  (loop (br 0))
  (i32.const 0))
