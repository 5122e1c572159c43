;; Is built for an ABI of the future.
(module (func (export "flumewasm_abi_v99")))
