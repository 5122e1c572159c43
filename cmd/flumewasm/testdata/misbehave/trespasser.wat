;; Opens a file with the arguments in its option "open", through its grant, and writes to it.
(data (i32.const 0) "intruder\n")
(func (export "flumewasm_process") (param i32) (result i32)
  (local $file i32)
  (local.set $file (call $open (i32.const 1) (call $first_option)))
  (if (i32.lt_s (local.get $file) (i32.const 0)) (then (return (call $check (local.get $file)))))
  (i32.or (call $check (call $write (local.get $file) (i32.const 0) (i32.const 9))) (i32.const 2)))
