;; A processor with no SDK. It counts the records of each key in the node's
;; first store, and emits each record with its count as the value. A tombstone
;; forgets its key and is forwarded. A record with a null key is an error.
;;
;; Build it with `wat2wasm example.wat`. README.md explains every offset.
(module
  (import "wasmstreams" "store_get"
    (func $store_get (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasmstreams" "store_put"
    (func $store_put (param i32 i32 i32 i32 i32 i32)))
  (import "wasmstreams" "store_delete"
    (func $store_delete (param i32 i32 i32)))

  ;;  8  the reply's header (at 0 it would mean "no entries")
  ;; 24  an error message
  ;; 64  the host's buffer, and after it as much again for the reply
  (memory (export "memory") 1)
  (global $reply i32 (i32.const 8))
  (data (i32.const 8) "\10\00\00\00" "\38\00\00\00") ;; sizes: 16 and 56
  (data (i32.const 24) "a key is required")

  (func (export "wasmstreams_abi_v1"))

  ;; A record takes at least 72 bytes of the buffer, and its answer takes 66:
  ;; an entry and a count. So the reply always fits in the same size again.
  (func (export "ws_buffer") (param $size i32) (result i32)
    (local $entries i32) (local $missing i32)
    (local.set $entries
      (i32.and (i32.add (local.get $size) (i32.const 71)) (i32.const -8)))
    (i32.store offset=12 (global.get $reply) (local.get $entries))
    ;; Pages of 64 KiB for twice that.
    (local.set $missing
      (i32.sub
        (i32.add (i32.shr_u (local.get $entries) (i32.const 15)) (i32.const 1))
        (memory.size)))
    (if (i32.gt_s (local.get $missing) (i32.const 0))
      (then
        (if (i32.lt_s (memory.grow (local.get $missing)) (i32.const 0))
          (then unreachable))))
    (i32.const 64))

  (func (export "ws_process") (param $frame i32) (result i32)
    (local $count i32) (local $index i32) (local $record i32)
    (local $entry i32) (local $slot i32)
    (local.set $count (i32.load offset=8 (local.get $frame)))
    (local.set $record (i32.load offset=12 (local.get $frame)))
    (local.set $entry (i32.load offset=12 (global.get $reply)))
    ;; The counts follow the entries, since they too must outlive this call.
    (local.set $slot
      (i32.add (local.get $entry) (i32.mul (local.get $count) (i32.const 56))))

    (loop $records
      ;; The cursor comes first, so the host knows whose store calls these are.
      (i32.store offset=16 (local.get $frame) (local.get $index))
      ;; Only event 0 is a record.
      (if (i32.eqz (i32.load8_u offset=33 (local.get $record)))
        (then
          ;; Forward the record: status 0, main output, no topic.
          (memory.fill (local.get $entry) (i32.const 0) (i32.const 56))
          (memory.copy (local.get $entry) (local.get $record) (i32.const 33))
          (i32.store offset=36 (local.get $entry) (local.get $index))
          (call $answer (local.get $entry) (local.get $slot))
          (local.set $entry (i32.add (local.get $entry) (i32.const 56)))
          (local.set $slot (i32.add (local.get $slot) (i32.const 10)))))
      ;; Step by the frame's record size, which may grow.
      (local.set $record
        (i32.add (local.get $record) (i32.load offset=4 (local.get $frame))))
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br_if $records (i32.lt_u (local.get $index) (local.get $count))))

    (i32.store offset=8 (global.get $reply)
      (i32.div_u
        (i32.sub (local.get $entry) (i32.load offset=12 (global.get $reply)))
        (i32.const 56)))
    (global.get $reply))

  ;; Turns an entry that forwards a record into its answer. The slot has 10
  ;; bytes: the kind of the stored value, then a CBOR integer of 64 bits.
  (func $answer (param $entry i32) (param $slot i32)
    (local $key i32) (local $key_len i32) (local $digit i32)
    (local.set $key (i32.load (local.get $entry)))
    (local.set $key_len (i32.load offset=4 (local.get $entry)))

    (if (i32.lt_s (local.get $key_len) (i32.const 0))
      (then
        (i32.store8 offset=33 (local.get $entry) (i32.const 1)) ;; an error
        (call $set_value (local.get $entry) (i32.const 1) (i32.const 24) (i32.const 17))
        (return)))

    (if (i32.eqz (i32.load8_u offset=32 (local.get $entry)))
      (then
        (call $store_delete (i32.const 0) (local.get $key) (local.get $key_len))
        (return)))

    ;; Start from zero. A key that is not found leaves the slot as it is.
    (i32.store8 offset=1 (local.get $slot) (i32.const 0x1b))
    (i64.store offset=2 (local.get $slot) (i64.const 0))
    (drop (call $store_get
      (i32.const 0) (local.get $key) (local.get $key_len)
      (local.get $slot) (i32.const 10)))

    ;; Add one. CBOR is big-endian, so carry from the last byte.
    (local.set $digit (i32.add (local.get $slot) (i32.const 10)))
    (loop $carry
      (local.set $digit (i32.sub (local.get $digit) (i32.const 1)))
      (i32.store8 (local.get $digit)
        (i32.add (i32.load8_u (local.get $digit)) (i32.const 1)))
      (br_if $carry (i32.eqz (i32.load8_u (local.get $digit)))))

    ;; Store and emit it as kind 2, a document.
    (local.set $slot (i32.add (local.get $slot) (i32.const 1)))
    (call $store_put
      (i32.const 0) (local.get $key) (local.get $key_len)
      (i32.const 2) (local.get $slot) (i32.const 9))
    (call $set_value (local.get $entry) (i32.const 2) (local.get $slot) (i32.const 9)))

  (func $set_value (param $entry i32) (param $kind i32) (param $at i32) (param $len i32)
    (i32.store offset=8 (local.get $entry) (local.get $at))
    (i32.store offset=12 (local.get $entry) (local.get $len))
    (i32.store8 offset=32 (local.get $entry) (local.get $kind))))
