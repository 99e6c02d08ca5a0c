;; A processor for the corners of the specification that no SDK reaches. Its replies are not
;; aligned. It forwards each record to the output that its key names, unless its value begins with
;;
;;   i  answers the record that ws_init got
;;   g  answers what store_get returns for the key, and its buffer, whose size is the next byte
;;   e  fails, and stops there
;;   s  stops there, with no entry
;;   t  traps, with a cursor that it has not written
(module
  (import "wasmstreams" "store_get" (func $store_get (param i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 2)
  ;; The reply's header: 16 bytes, and then entries of 57.
  (data (i32.const 1001) "\10\00\00\00" "\39\00\00\00" "\00\00\00\00" "\f9\03\00\00")

  (func (export "wasmstreams_abi_v1"))
  (func (export "ws_buffer") (param i32) (result i32) (i32.const 32768))

  ;; It accepts, with a result.
  (func (export "ws_init") (param $frame i32) (result i32)
    (memory.copy (i32.const 100) (i32.load offset=12 (local.get $frame)) (i32.const 72))
    (memory.copy (i32.const 1017) (i32.const 100) (i32.const 33))
    (i32.store (i32.const 1009) (i32.const 1))
    (i32.const 1001))

  (func (export "ws_process") (param $frame i32) (result i32)
    (local $index i32) (local $record i32) (local $entry i32) (local $value i32) (local $op i32)
    (block $stop
      (loop $records
        (local.set $record (i32.add (i32.load offset=12 (local.get $frame))
          (i32.mul (local.get $index) (i32.load offset=4 (local.get $frame)))))
        (local.set $entry (i32.add (i32.const 1017) (i32.mul (local.get $index) (i32.const 57))))
        (local.set $value (i32.load offset=8 (local.get $record)))
        (local.set $op (i32.load8_u (local.get $value)))
        (if (i32.eq (local.get $op) (i32.const 0x74)) (then unreachable))
        (i32.store offset=16 (local.get $frame) (local.get $index))
        (br_if $stop (i32.eq (local.get $op) (i32.const 0x73)))

        (memory.fill (local.get $entry) (i32.const 0) (i32.const 57))
        (memory.copy (local.get $entry) (local.get $record) (i32.const 33))
        (i32.store offset=36 (local.get $entry) (local.get $index))
        (i64.store offset=40 (local.get $entry) (i64.load (local.get $record)))
        (local.set $index (i32.add (local.get $index) (i32.const 1)))

        (if (i32.eq (local.get $op) (i32.const 0x69))
          (then (i64.store offset=8 (local.get $entry) (i64.const 0x48_0000_0064))))
        (if (i32.eq (local.get $op) (i32.const 0x67))
          (then
            (i32.store (i32.const 201) (i32.const 0x2e2e2e2e))
            (i32.store8 (i32.const 200) (call $store_get (i32.const 0)
              (i32.load (local.get $record)) (i32.load offset=4 (local.get $record))
              (i32.const 201) (i32.load8_u offset=1 (local.get $value))))
            (i64.store offset=8 (local.get $entry) (i64.const 0x05_0000_00c8))))
        (if (i32.eq (local.get $op) (i32.const 0x65))
          (then (i32.store8 offset=33 (local.get $entry) (i32.const 1)) (br $stop)))
        (br_if $records (i32.lt_u (local.get $index) (i32.load offset=8 (local.get $frame))))))
    (i32.store (i32.const 1009) (local.get $index))
    (i32.const 1001)))
