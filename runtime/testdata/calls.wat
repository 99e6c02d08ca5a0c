;; Calls into a guest and out to the host.
(module
  (import "test" "host" (func $host (param i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "echo") (param i32) (result i32) (local.get 0))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "peek") (param i32) (result i32) (i32.load8_u (local.get 0)))
  (func $inner (param i32) (result i32) (call $host (local.get 0)))
  (func $outer (export "ask_host") (param i32) (result i32) (call $inner (local.get 0)))
  (func (export "call_host") (param $times i32)
    (loop
      (drop (call $host (local.get $times)))
      (br_if 0 (local.tee $times (i32.sub (local.get $times) (i32.const 1)))))))
