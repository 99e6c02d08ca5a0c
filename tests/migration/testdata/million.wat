;; A migration, and nothing else, for the store of `aggregate` with `fields: {n: count}`.
;; It adds 1,000,000 to n, so an entry that is migrated twice or never shows it.
;; It fails on the key "poison", traps on "trapdoor", and deletes "delete".
;;
;; Build it with `wat2wasm million.wat`.
(module
  ;;  8  the reply's header
  ;; 24  the error message, which begins with its key; then the other two keys
  ;; 64  the host's buffer, and after it as much again for the reply
  (memory (export "memory") 1)
  (data (i32.const 8) "\10\00\00\00" "\38\00\00\00")
  (data (i32.const 24) "poisoned" "trapdoor" "delete")

  (func (export "wasmstreams_abi_v1"))

  ;; A record takes 72 bytes and its value, and its answer 56 and at most 8 more than that value.
  (func (export "ws_buffer") (param $size i32) (result i32)
    (local $missing i32)
    (i32.store (i32.const 20) (i32.and (i32.add (local.get $size) (i32.const 71)) (i32.const -8)))
    (local.set $missing
      (i32.sub (i32.add (i32.shr_u (i32.load (i32.const 20)) (i32.const 15)) (i32.const 1)) (memory.size)))
    (if (i32.gt_s (local.get $missing) (i32.const 0))
      (then (drop (memory.grow (local.get $missing)))))
    (i32.const 64))

  (func (export "ws_migrate") (param $frame i32) (result i32)
    (local $count i32) (local $index i32) (local $record i32) (local $entry i32) (local $free i32)
    (local.set $count (i32.load offset=8 (local.get $frame)))
    (local.set $record (i32.load offset=12 (local.get $frame)))
    (local.set $entry (i32.load (i32.const 20)))
    (local.set $free (i32.add (local.get $entry) (i32.mul (local.get $count) (i32.const 56))))
    (i32.store (i32.const 16) (local.get $count))
    (loop $records
      (i32.store offset=16 (local.get $frame) (local.get $index))
      ;; An entry of zeros is a null result.
      (memory.fill (local.get $entry) (i32.const 0) (i32.const 56))
      (i32.store offset=36 (local.get $entry) (local.get $index))
      (block $answered
        (br_if $answered (call $has_key (local.get $record) (i32.const 40) (i32.const 6)))
        (if (call $has_key (local.get $record) (i32.const 32) (i32.const 8))
          (then unreachable))
        (if (call $has_key (local.get $record) (i32.const 24) (i32.const 6))
          (then
            (i32.store8 offset=33 (local.get $entry) (i32.const 1))
            (i32.store offset=8 (local.get $entry) (i32.const 24))
            (i32.store offset=12 (local.get $entry) (i32.const 8))
            (br $answered)))
        (i32.store8 offset=32 (local.get $entry) (i32.const 2))
        (i32.store offset=8 (local.get $entry) (local.get $free))
        (i32.store offset=12 (local.get $entry)
          (call $add (i32.load offset=8 (local.get $record)) (i32.load offset=12 (local.get $record)) (local.get $free)))
        (local.set $free (i32.add (local.get $free) (i32.load offset=12 (local.get $entry)))))
      (local.set $entry (i32.add (local.get $entry) (i32.const 56)))
      (local.set $record (i32.add (local.get $record) (i32.load offset=4 (local.get $frame))))
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br_if $records (i32.lt_u (local.get $index) (local.get $count))))
    (i32.const 8))

  ;; Compares a record's key with a text of at most 8 bytes.
  (func $has_key (param $record i32) (param $text i32) (param $len i32) (result i32)
    (i32.and
      (i32.eq (i32.load offset=4 (local.get $record)) (local.get $len))
      (i64.eqz
        (i64.shl
          (i64.xor (i64.load (i32.load (local.get $record))) (i64.load (local.get $text)))
          (i64.extend_i32_u (i32.sub (i32.const 64) (i32.shl (local.get $len) (i32.const 3))))))))

  ;; Writes the new document at $out, and returns its length.
  (func $add (param $old i32) (param $len i32) (param $out i32) (result i32)
    (local $at i32) (local $head i32) (local $n i64) (local $left i32) (local $digit i32)
    ;; Find the name "n": the bytes 61 6e. What lacks it traps.
    (loop $search
      (local.set $head (i32.add (local.get $head) (i32.const 1)))
      (if (i32.ge_u (i32.add (local.get $head) (i32.const 2)) (local.get $len)) (then unreachable))
      (br_if $search (i32.ne (i32.load16_u (i32.add (local.get $old) (local.get $head))) (i32.const 0x6e61))))
    (local.set $head (i32.add (local.get $head) (i32.const 2)))
    (memory.copy (local.get $out) (local.get $old) (local.get $head))

    ;; Read the integer: its first byte, or the 1, 2, 4 or 8 that follow it.
    (local.set $at (i32.add (local.get $old) (local.get $head)))
    (local.set $n (i64.load8_u (local.get $at)))
    (if (i64.ge_u (local.get $n) (i64.const 24))
      (then
        (local.set $left (i32.shl (i32.const 1) (i32.sub (i32.wrap_i64 (local.get $n)) (i32.const 24))))
        (local.set $n (i64.const 0))
        (loop $read
          (local.set $at (i32.add (local.get $at) (i32.const 1)))
          (local.set $n (i64.or (i64.shl (local.get $n) (i64.const 8)) (i64.load8_u (local.get $at))))
          (br_if $read (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))))
    (local.set $at (i32.add (local.get $at) (i32.const 1)))

    ;; Write the sum in 8 bytes, big-endian, and then the rest of the document.
    (local.set $n (i64.add (local.get $n) (i64.const 1000000)))
    (local.set $out (i32.add (local.get $out) (local.get $head)))
    (i32.store8 (local.get $out) (i32.const 0x1b))
    (local.set $digit (i32.const 8))
    (loop $write
      (i64.store8 (i32.add (local.get $out) (local.get $digit)) (local.get $n))
      (local.set $n (i64.shr_u (local.get $n) (i64.const 8)))
      (br_if $write (local.tee $digit (i32.sub (local.get $digit) (i32.const 1)))))
    (local.set $left (i32.sub (i32.add (local.get $old) (local.get $len)) (local.get $at)))
    (memory.copy (i32.add (local.get $out) (i32.const 9)) (local.get $at) (local.get $left))
    (i32.add (i32.add (local.get $head) (i32.const 9)) (local.get $left))))
