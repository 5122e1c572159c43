;; Logs without end.
(data (i32.const 0) "flooding\n")
(func (export "flumewasm_process") (param i32) (result i32)
  (loop (drop (call $log (i32.const 1) (i32.const 0) (i32.const 9))) (br 0))
  (i32.const 0))
