;; A transform on version 1 of Redpanda's ABI, which its C++ and JavaScript SDKs use. It copies
;; each record, and traps unless every misuse of a call gets its error code.
;; It reads only one record of each batch, and recurses for ever on one with a single byte.
(module
  (import "redpanda_transform" "check_abi_version_1" (func $check))
  (import "redpanda_transform" "read_batch_header"
    (func $header (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "redpanda_transform" "read_next_record" (func $read (param i32 i32 i32 i32 i32) (result i32)))
  (import "redpanda_transform" "write_record" (func $write (param i32 i32) (result i32)))
  (memory (export "memory") 1)

  ;; The key "k", a null value and no headers; then the same with -1 headers.
  (data (i32.const 128) "\02k\01\00" "\02k\01\01")
  ;; These bytes follow the narrow fields, and must stay as they are.
  (data (i32.const 12) "\55") (data (i32.const 26) "\55") (data (i32.const 66) "\55") (data (i32.const 81) "\55")

  (func $expect (param $got i32) (param $want i32)
    (if (i32.ne (local.get $got) (local.get $want)) (then unreachable)))
  (func $next (param $room i32) (result i32)
    (call $read (i32.const 80) (i32.const 88) (i32.const 96) (i32.const 256) (local.get $room)))

  (func $recurse (call $recurse) (call $recurse))

  (func (export "_start") (local $size i32)
    (call $check)
    (call $expect (call $next (i32.const 1000)) (i32.const -1))
    (call $expect (call $write (i32.const 128) (i32.const 4)) (i32.const -1))
    (loop $batches
      (local.set $size (call $header
        (i32.const 0) (i32.const 8) (i32.const 16) (i32.const 24) (i32.const 32)
        (i32.const 40) (i32.const 48) (i32.const 56) (i32.const 64) (i32.const 72)))
      (call $expect (call $next (i32.const 2)) (i32.const -2))
      (local.set $size (call $next (local.get $size)))
      (if (i32.eq (local.get $size) (i32.const 4)) (then (call $recurse)))
      ;; The batch begins with this record's offset and timestamp.
      (call $expect (i64.eq (i64.load (i32.const 0)) (i64.load (i32.const 96))) (i32.const 1))
      (call $expect (i64.eq (i64.load (i32.const 40)) (i64.load (i32.const 88))) (i32.const 1))
      (call $expect (i32.load8_u (i32.const 12)) (i32.const 0x55))
      (call $expect (i32.load8_u (i32.const 26)) (i32.const 0x55))
      (call $expect (i32.load8_u (i32.const 66)) (i32.const 0x55))
      (call $expect (i32.load8_u (i32.const 81)) (i32.const 0x55))
      ;; Cut short, with a trailing byte, and with a negative count.
      (call $expect (call $write (i32.const 128) (i32.const 3)) (i32.const -2))
      (call $expect (call $write (i32.const 128) (i32.const 5)) (i32.const -2))
      (call $expect (call $write (i32.const 132) (i32.const 4)) (i32.const -2))
      (call $expect (call $write (i32.const 256) (local.get $size)) (local.get $size))
      (br $batches))))
