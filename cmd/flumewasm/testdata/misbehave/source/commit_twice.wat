;; Commits one transaction twice.
(func (export "flumewasm_process") (param i32) (result i32)
  (local $tx i32)
  (drop (call $commit (local.tee $tx (call $get_transaction))))
  (call $commit (local.get $tx)))
