;; What every module below this folder begins with. The test adds the exports that a module leaves out.
(import "flumewasm" "get_transaction" (func $get_transaction (result i32)))
(import "flumewasm" "put" (func $put (param i32 i32 i32 i32 i32 i32) (result i32)))
(import "flumewasm" "take" (func $take (param i32 i32 i32) (result i32)))
(import "flumewasm" "commit" (func $commit (param i32) (result i32)))
(import "flumewasm" "fetch" (func $fetch (param i32 i32) (result i32)))
(import "flumewasm" "reply" (func $reply (param i32 i32) (result i32)))
(import "flumewasm" "emit" (func $emit (param i32 i32 i32 i32) (result i32)))
(import "flumewasm" "open" (func $open (param i32 i32 i32) (result i32)))
(import "flumewasm" "write" (func $write (param i32 i32 i32) (result i32)))
(import "flumewasm" "prepare" (func $prepare (param i32 i32 i32 i32) (result i32)))
(import "flumewasm" "apply" (func $apply (param i32 i32 i32 i32 i32) (result i32)))
(import "flumewasm" "log" (func $log (param i32 i32 i32) (result i32)))
(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))

;; 0: the module's own data. 1024: its description. 2048: messages. 4096: a table. 65536: its options.
(memory 2)

;; A table of $n events, each with $length bytes at $offset as its body. Gives the table's address and size.
(func $table (param $n i32) (param $offset i32) (param $length i32) (result i32 i32)
  (local $row i32) (local $size i32)
  (local.set $size (i32.add (i32.const 24) (i32.mul (local.get $n) (i32.const 20))))
  (memory.fill (i32.const 4096) (i32.const 0) (local.get $size))
  (i32.store (i32.const 4096) (local.get $n))
  (local.set $row (i32.const 24))
  (loop $rows
    (i32.store offset=4096 (local.get $row) (local.get $offset))
    (i32.store offset=4100 (local.get $row) (local.get $length))
    (br_if $rows (i32.lt_u (local.tee $row (i32.add (local.get $row) (i32.const 20))) (local.get $size))))
  (i32.const 4096) (local.get $size))

;; Turns an import's result into an export's: a status fails with the host's message.
(func $check (param $result i32) (result i32)
  (if (i32.ge_s (local.get $result) (i32.const 0)) (then (return (i32.const 0))))
  (drop (call $reply (i32.const 2048) (call $fetch (i32.const 2048) (i32.const 2048))))
  (local.get $result))

;; The address and length of the first option's value, when that option's name has four letters.
(func $first_option (result i32 i32) (i32.const 65548) (i32.load (i32.const 65544)))
