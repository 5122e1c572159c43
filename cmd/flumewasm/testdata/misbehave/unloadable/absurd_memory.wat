;; Starts with 4 GiB of memory.
(module (memory 65536)
  (func (export "flumewasm_abi_v1"))
  (func (export "flumewasm_describe") (result i32) (i32.const 0))
  (func (export "flumewasm_configure") (export "flumewasm_process") (param i32) (result i32) (i32.const 0)))
