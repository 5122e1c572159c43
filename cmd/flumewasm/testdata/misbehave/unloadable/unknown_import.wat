;; Asks for a function that the host lacks.
(module (import "flumewasm" "exec" (func)) (func (export "flumewasm_abi_v1")))
