;; Few instructions, each of which writes 16 MiB.
(func (export "flumewasm_process") (param i32) (result i32)
  (drop (memory.grow (i32.const 256)))
  (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 16777216)) (br 0))
  (i32.const 0))
