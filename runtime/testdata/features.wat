;; Uses all that the guard rewrites. Each export is (i32, i32, i32) -> i32.
(module
  (type $unary (func (param i32) (result i32)))
  (memory (export "memory") 16)
  (table $table 8 funcref)
  (global $started (mut i32) (i32.const 0))
  (global $chosen funcref (ref.func $double))
  (elem (i32.const 0) $double $square)
  (elem $spare funcref (ref.func $square) (ref.null func) (ref.func $double))
  (elem declare func $negate)
  (data (i32.const 8) "active")
  (data $text "a passive segment")

  ;; Fills memory with a pattern, so that a wrong copy shows.
  (func $start (local $at i32)
    (global.set $started (i32.load (i32.const 8)))
    (loop
      (i32.store (local.get $at) (i32.mul (local.get $at) (i32.const 0x61c88647)))
      (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4))) (i32.const 0x100000)))))
  (start $start)

  (func $double (type $unary) (i32.shl (local.get 0) (i32.const 1)))
  (func $square (type $unary) (i32.mul (local.get 0) (local.get 0)))
  (func $negate (type $unary) (i32.sub (i32.const 0) (local.get 0)))

  ;; This takes the name under which the guard would export the start function.
  (func (export "wasmstreams:guard.start") (param i32 i32 i32) (result i32) (global.get $started))

  (func (export "copy") (param i32 i32 i32) (result i32)
    (i32.const 7) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
  (func (export "fill") (param i32 i32 i32) (result i32)
    (i32.const 7) (memory.fill (local.get 0) (local.get 1) (local.get 2)))
  (func (export "short_copy") (param i32 i32 i32) (result i32)
    (i32.const 7) (memory.copy (local.get 0) (local.get 1) (i32.const 24)))
  (func (export "init") (param i32 i32 i32) (result i32)
    (i32.const 7) (memory.init $text (local.get 0) (local.get 1) (local.get 2)))

  (func (export "tables") (param i32 i32 i32) (result i32)
    (table.init $spare (i32.const 2) (i32.const 0) (i32.const 3))
    (table.set $table (i32.const 5) (global.get $chosen))
    (table.fill $table (i32.const 6) (ref.func $negate) (i32.const 2))
    (table.copy (i32.const 0) (i32.const 4) (i32.and (local.get 2) (i32.const 3)))
    (call_indirect (type $unary) (local.get 1) (i32.and (local.get 0) (i32.const 7))))

  (func $pair (param $n i32) (result i32 i64)
    (if (i32.eqz (local.get $n)) (then (return (i32.const 1) (i64.const 2))))
    (i64.add (call $pair (i32.sub (local.get $n) (i32.const 1))) (i64.extend_i32_u (local.get $n))))
  (func (export "several_results") (param i32 i32 i32) (result i32)
    (i32.add (i32.wrap_i64 (call $pair (i32.and (local.get 0) (i32.const 1023))))))

  ;; Values in registers of every kind must outlive the yields in these loops.
  (func (export "loops") (param i32 i32 i32) (result i32) (local $n i32) (local $lanes v128) (local $sum f64)
    (local.get 1)
    (loop (param i32) (result i32)
      (i32.add (i32.mul (i32.const 31)) (local.get $n))
      (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 50000))))
    (loop (result i32)
      (local.set $lanes (i32x4.add (local.get $lanes) (v128.load offset=3 (local.get $n))))
      (local.set $sum (f64.add (local.get $sum) (f64.convert_i32_u (local.get 0))))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))
      (i32.xor (i32x4.extract_lane 3 (local.get $lanes)) (i32.wrap_i64 (i64.trunc_sat_f64_u (local.get $sum)))))
    (i32.xor)))
