;; Writes to handle 1, which the healthy flow's plugins hold and this one does not.
(data (i32.const 0) "intruder\n")
(func (export "flumewasm_process") (param i32) (result i32)
  (call $write (i32.const 1) (i32.const 0) (i32.const 9)))
