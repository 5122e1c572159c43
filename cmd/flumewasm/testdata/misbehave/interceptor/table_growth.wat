;; Grows a table until it is refused, then gives up.
(table $grown 1 funcref)
(func (export "flumewasm_process") (param i32) (result i32)
  (loop (br_if 0 (i32.ne (table.grow $grown (ref.null func) (i32.const 65536)) (i32.const -1))))
  unreachable)
