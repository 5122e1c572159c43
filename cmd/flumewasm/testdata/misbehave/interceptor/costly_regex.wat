;; Has the host match thousands of threads against 6 MiB, in a single call.
(data (i32.const 0) "\07\00\00\00pattern" "\27\00\00\00(?:[a-z]{1,900}|[a-y]{1,900})+(b?)[0-9]" "\04\00\00\00mode" "\05\00\00\00first")
(func (export "flumewasm_process") (param i32) (result i32)
  (drop (memory.grow (i32.const 97)))
  (memory.fill (i32.const 131072) (i32.const 0x61) (i32.const 6291456))
  (i32.store8 (i32.const 6422527) (i32.const 0x30))
  (call $check (call $apply
    (call $prepare (i32.const 100) (i32.const 5) (i32.const 0) (i32.const 71))
    (call $table (i32.const 1) (i32.const 0) (i32.const 6291456))
    (i32.const 131072) (i32.const 6291456))))
(data (i32.const 100) "regex")
