;; Sleeps for an hour.
(func (export "flumewasm_process") (param i32) (result i32)
  (i32.store (i32.const 16) (i32.const 1)) ;; the monotonic clock
  (i64.store (i32.const 24) (i64.const 3_600_000_000_000))
  (call $poll_oneoff (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
