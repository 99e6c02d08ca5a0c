;; Each export named "endless_..." runs until it is stopped.
(module
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (type $step (func (param i32)))
  (memory 2048) ;; 128 MiB
  (table $table 100000 funcref)
  (elem (i32.const 0) $fork_indirect)
  (elem $spare func $fork $fork $fork $fork)
  (data $text "some bytes to copy")

  (func (export "endless_loop") (loop (br 0)))
  (func (export "endless_loop_with_parameter") (i32.const 0) (loop (param i32) (br 0)))
  (func (export "endless_table_branch") (loop (br_table 0 0 (i32.const 1))))

  ;; Go's form of goto: one jump forward, which the guard shortens, and one back.
  (func (export "endless_goto") (local $next i32)
    (loop $dispatch
      (block $second
        (block $first (br_table $first $second (local.get $next)))
        (local.set $next (i32.const 1))
        (br $dispatch))
      (local.set $next (i32.const 0))
      (br $dispatch)))

  ;; 2^60 calls, with no loop and a shallow stack.
  (func $fork (type $step)
    (if (local.get 0) (then
      (call $fork (i32.sub (local.get 0) (i32.const 1)))
      (call $fork (i32.sub (local.get 0) (i32.const 1))))))
  (func (export "endless_recursion") (call $fork (i32.const 60)))
  (func $fork_indirect (type $step)
    (if (local.get 0) (then
      (call_indirect (type $step) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0))
      (call_indirect (type $step) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))))
  (func (export "endless_indirect_recursion") (call $fork_indirect (i32.const 60)))

  (func (export "endless_memory_fill")
    (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x8000000)) (br 0)))
  (func (export "endless_memory_copy")
    (loop (memory.copy (i32.const 1) (i32.const 0) (i32.const 0x7ffffff)) (br 0)))
  (func (export "endless_memory_init")
    (loop (memory.init $text (i32.const 0) (i32.const 0) (i32.const 18)) (br 0)))
  (func (export "endless_memory_grow") (loop (drop (memory.grow (i32.const 1))) (br 0)))
  (func (export "endless_page_faults") (local $at i32)
    (loop
      (i32.store8 (local.get $at) (i32.const 1))
      (local.set $at (i32.and (i32.add (local.get $at) (i32.const 4096)) (i32.const 0x7ffffff)))
      (br 0)))

  (func (export "endless_table_fill")
    (loop (table.fill $table (i32.const 1) (ref.null func) (i32.const 99999)) (br 0)))
  (func (export "endless_table_copy")
    (loop (table.copy (i32.const 2) (i32.const 1) (i32.const 99998)) (br 0)))
  (func (export "endless_table_init")
    (loop (table.init $spare (i32.const 1) (i32.const 0) (i32.const 4)) (br 0)))
  (func (export "endless_table_grow")
    (loop (drop (table.grow $table (ref.null func) (i32.const 1000))) (br 0)))

  ;; One subscription at 0, to the monotonic clock, for as long as can be said.
  (func (export "endless_sleep")
    (i32.store (i32.const 16) (i32.const 1))
    (i64.store (i32.const 24) (i64.const -1))
    (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128))))
  (func (export "endless_random") (loop (drop (call $random (i32.const 0) (i32.const 0x8000000))) (br 0)))
  ;; One buffer at 0: all of memory, with a mebibyte of line ends at its start.
  (func (export "endless_output")
    (memory.fill (i32.const 0) (i32.const 10) (i32.const 0x100000))
    (i64.store (i32.const 0) (i64.const 0x0800000000000000))
    (loop (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) (br 0)))

  (func $descend (export "descend") (param $depth i32) (result i32)
    (if (i32.eqz (local.get $depth)) (then (return (i32.const 0))))
    (i32.add (call $descend (i32.sub (local.get $depth) (i32.const 1))) (i32.const 1)))
  (func (export "grow_table") (param i32) (result i32) (table.grow $table (ref.null func) (local.get 0)))
  (func (export "take_reference") (table.set $table (i32.const 1) (ref.func $fork))))
