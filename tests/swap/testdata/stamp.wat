;; A processor that counts the records of each key. It stores and emits the text
;; "STAMP COUNT PARTITION OFFSET". Tests make versions of it by patching the six
;; bytes after "mark:": a stamp of four, a flaw, and what to add to the count.
;;
;; Every version traps on a value that begins with #. The flaws are:
;;   t, l, e   trap, loop or report an error on a value that begins with !
;;   s         trap while starting
;;
;; Build it with `wat2wasm stamp.wat`.
(module
  (import "wasmstreams" "store_get" (func $get (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasmstreams" "store_put" (func $put (param i32 i32 i32 i32 i32 i32)))

  (memory (export "memory") 64)
  (data (i32.const 8) "\10\00\00\00" "\38\00\00\00" "\00\00\00\00" "\00\00\20\00") ;; the reply, with entries at 2 MiB
  (data (i32.const 27) "mark:file-1")                      ;; stamp at 32, flaw at 36, step at 37
  (data (i32.const 64) "\01.... 00000000 00000000 00000000") ;; a stored value, after its kind

  (func (export "wasmstreams_abi_v1"))
  (func (export "ws_buffer") (param i32) (result i32) (i32.const 128))

  (func $flaw (param $letter i32) (result i32) (i32.eq (i32.load8_u (i32.const 36)) (local.get $letter)))

  (func (export "ws_init") (param i32) (result i32)
    (if (call $flaw (i32.const 0x73)) (then unreachable))
    (i32.const 0))

  ;; Adds $n to the decimal digits that end at $at.
  (func $add (param $at i32) (param $n i32)
    (loop $digits
      (local.set $n (i32.add (local.get $n) (i32.sub (i32.load8_u (local.get $at)) (i32.const 0x30))))
      (i32.store8 (local.get $at) (i32.add (i32.rem_u (local.get $n) (i32.const 10)) (i32.const 0x30)))
      (local.set $at (i32.sub (local.get $at) (i32.const 1)))
      (br_if $digits (local.tee $n (i32.div_u (local.get $n) (i32.const 10))))))

  (func (export "ws_process") (param $frame i32) (result i32)
    (local $index i32) (local $record i32) (local $entry i32) (local $text i32) (local $first i32)
    (local.set $record (i32.load offset=12 (local.get $frame)))
    (local.set $entry (i32.const 0x200000))
    (local.set $text (i32.const 0x300000))
    (loop $records
      (i32.store offset=16 (local.get $frame) (local.get $index))
      (memory.copy (local.get $text) (i32.const 64) (i32.const 32))
      (drop (call $get (i32.const 0) (i32.load (local.get $record)) (i32.load offset=4 (local.get $record)) (local.get $text) (i32.const 32)))
      (i32.store offset=1 (local.get $text) (i32.load (i32.const 32)))
      (memory.copy (i32.add (local.get $text) (i32.const 14)) (i32.const 78) (i32.const 18))
      (call $add (i32.add (local.get $text) (i32.const 13)) (i32.sub (i32.load8_u (i32.const 37)) (i32.const 0x30)))
      (call $add (i32.add (local.get $text) (i32.const 22)) (i32.load offset=36 (local.get $record)))
      (call $add (i32.add (local.get $text) (i32.const 31)) (i32.load offset=40 (local.get $record)))
      (call $put (i32.const 0) (i32.load (local.get $record)) (i32.load offset=4 (local.get $record))
        (i32.const 1) (i32.add (local.get $text) (i32.const 1)) (i32.const 31))

      (memory.fill (local.get $entry) (i32.const 0) (i32.const 56))
      (memory.copy (local.get $entry) (local.get $record) (i32.const 33))
      (i32.store offset=8 (local.get $entry) (i32.add (local.get $text) (i32.const 1)))
      (i32.store offset=12 (local.get $entry) (i32.const 31))
      (i32.store offset=36 (local.get $entry) (local.get $index))

      ;; Failing after the write shows whether that is undone.
      (local.set $first (i32.load8_u (i32.load offset=8 (local.get $record))))
      (if (i32.eq (local.get $first) (i32.const 0x23)) (then unreachable))
      (if (i32.eq (local.get $first) (i32.const 0x21))
        (then
          (if (call $flaw (i32.const 0x74)) (then unreachable))
          (loop $forever (br_if $forever (call $flaw (i32.const 0x6c))))
          (i32.store8 offset=33 (local.get $entry) (call $flaw (i32.const 0x65)))))

      (local.set $entry (i32.add (local.get $entry) (i32.const 56)))
      (local.set $text (i32.add (local.get $text) (i32.const 32)))
      (local.set $record (i32.add (local.get $record) (i32.load offset=4 (local.get $frame))))
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br_if $records (i32.lt_u (local.get $index) (i32.load offset=8 (local.get $frame)))))
    (i32.store (i32.const 16) (local.get $index))
    (i32.const 8)))
