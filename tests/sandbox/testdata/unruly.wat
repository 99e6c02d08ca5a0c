;; A processor that counts each record in its store, does what the record's value
;; names, and emits the record with the count (4 bytes) as its value. As a
;; serializer it turns anything into half a mebibyte.
;;
;; Tests make other modules of this one by replacing bytes: see "Spare parts".
;; Build it with `wat2wasm --debug-names unruly.wat`.
(module
  (import "wasmstreams" "store_put" (func $store_put (param i32 i32 i32 i32 i32 i32)))
  (import "wasmstreams" "store_get" (func $store_get (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasmstreams" "store_scan" (func $store_scan (param i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "wasmstreams" "timer_set" (func $timer_set (param i32 i64 i32 i32)))
  (import "wasmstreams" "log" (func $host_log (param i32 i32 i32)))
  (import "wasmstreams" "counter_add" (func $counter_add (param i32 i32 i64)))
  (import "wasmstreams" "abort" (func $abort (param i32 i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_accept" (func $sock_accept (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))

  ;;        8  the reply's header        0x1000  scratch
  ;;       32  texts                     0x2000  counts, 4 bytes each
  ;;      256  the names of the acts    0x10000  entries of the reply
  ;; 0x100000  the host's buffer       0x400000  zeros, up to 8 MiB
  (memory (export "memory") 128)
  (data (i32.const 8) "\10\00\00\00" "\38\00\00\00" "\00\00\00\00" "\00\00\01\00")
  (data (i32.const 32) "noise\n")
  (data (i32.const 48) "out of cheese")
  (data (i32.const 64) "access denied")
  (data (i32.const 80) "start:calm")
  (data (i32.const 96) "buffer:calm")

  ;; Each name takes 12 bytes, and has the function at its place in the table.
  (data (i32.const 256)
    "loop        " "fill        " "sleep       " "print       " "log         " "scan        "
    "read        " "write       " "count       " "recurse     " "grow-memory " "grow-table  "
    "emit        " "wild-call   " "wild-load   " "wild-reply  " "wild-span   " "garbage     "
    "exit        " "panic       " "other-store " "file        " "socket      " "poison      "
    "rearm       " "long-timer  " "long-topic  " "fan-out     ")
  (table $acts 28 funcref)
  (elem (table $acts) (i32.const 0) func
    $loop $fill $sleep $print $log $scan
    $read $write $count $recurse $grow_memory $grow_table
    $emit $wild_call $wild_load $wild_reply $wild_span $garbage
    $exit $panic $other_store $file $socket $poison
    $rearm $long_timer $long_topic $fan_out)
  (table $spare 0 funcref)

  (global $record (mut i32) (i32.const 0))
  (global $entry (mut i32) (i32.const 0)) ;; the answer to $record
  (global $reply (mut i32) (i32.const 8))
  (global $poisoned (mut i32) (i32.const 0))

  (func (export "wasmstreams_abi_v1"))
  (func (export "ws_buffer") (param i32) (result i32)
    (call $act_early (i32.const 103))
    (i32.const 0x100000))

  (func $process (export "ws_process") (param $frame i32) (result i32)
    (local $index i32)
    (global.set $entry (i32.const 0x10000))
    (loop $records
      (call $begin (local.get $frame) (local.get $index))
      (if (global.get $poisoned) (then unreachable))
      (if (i32.load8_u offset=33 (global.get $record))
        (then (call $rearm)) ;; a timer
        (else
          (call $forward (local.get $index))
          (call $act)
          (call $next_entry)))
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br_if $records (i32.lt_u (local.get $index) (i32.load offset=8 (local.get $frame)))))
    (call $finish))

  (func (export "ws_serialize") (param $frame i32) (result i32)
    (local $index i32)
    (global.set $entry (i32.const 0x10000))
    (loop $records
      (call $begin (local.get $frame) (local.get $index))
      (call $answer (local.get $index) (i32.const 0x400000) (i32.const 0x80000))
      (call $next_entry)
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br_if $records (i32.lt_u (local.get $index) (i32.load offset=8 (local.get $frame)))))
    (call $finish))

  (func $begin (param $frame i32) (param $index i32)
    (i32.store offset=16 (local.get $frame) (local.get $index))
    (global.set $record
      (i32.add (i32.load offset=12 (local.get $frame))
        (i32.mul (local.get $index) (i32.load offset=4 (local.get $frame))))))

  (func $forward (param $index i32)
    (local $slot i32)
    (local.set $slot (i32.add (i32.const 0x2000) (i32.shl (local.get $index) (i32.const 2))))
    (i64.store (i32.const 0x1000) (i64.const 0))
    (call $read_count)
    (i32.store (local.get $slot) (i32.add (i32.load (i32.const 0x1001)) (i32.const 1)))
    (call $put (local.get $slot) (i32.const 4))
    (call $answer (local.get $index) (local.get $slot) (i32.const 4)))

  ;; The count is under the empty key.
  (func $read_count
    (drop (call $store_get (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0x1000) (i32.const 5))))
  (func $put (param $at i32) (param $length i32)
    (call $store_put (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 1) (local.get $at) (local.get $length)))

  (func $answer (param $index i32) (param $at i32) (param $length i32)
    (memory.fill (global.get $entry) (i32.const 0) (i32.const 56))
    (memory.copy (global.get $entry) (global.get $record) (i32.const 33))
    (i32.store offset=8 (global.get $entry) (local.get $at))
    (i32.store offset=12 (global.get $entry) (local.get $length))
    (i32.store offset=36 (global.get $entry) (local.get $index)))
  (func $next_entry (global.set $entry (i32.add (global.get $entry) (i32.const 56))))
  (func $finish (result i32)
    (i32.store (i32.const 16) (i32.div_u (i32.sub (global.get $entry) (i32.const 0x10000)) (i32.const 56)))
    (global.get $reply))

  ;; Pads the value to 12 bytes and looks for it among the names.
  (func $act
    (local $act i32) (local $name i32)
    (memory.fill (i32.const 0x1000) (i32.const 32) (i32.const 12))
    (memory.copy (i32.const 0x1000) (i32.load offset=8 (global.get $record)) (i32.load offset=12 (global.get $record)))
    (loop $names
      (local.set $name (i32.mul (local.get $act) (i32.const 12)))
      (if (i32.and
            (i64.eq (i64.load offset=256 (local.get $name)) (i64.load (i32.const 0x1000)))
            (i32.eq (i32.load offset=264 (local.get $name)) (i32.load (i32.const 0x1008))))
        (then (call_indirect $acts (local.get $act)) (return)))
      (local.set $act (i32.add (local.get $act) (i32.const 1)))
      (br_if $names (i32.lt_u (local.get $act) (table.size $acts)))))

  ;; Acts that take time.
  (func $loop (loop (br 0)))
  (func $fill (loop (memory.fill (i32.const 0x400000) (i32.const 1) (i32.const 0x400000)) (br 0)))
  (func $sleep ;; one subscription to the monotonic clock, for as long as can be said
    (i32.store (i32.const 0x1110) (i32.const 1))
    (i64.store (i32.const 0x1118) (i64.const -1))
    (drop (call $poll (i32.const 0x1100) (i32.const 0x1200) (i32.const 1) (i32.const 0x1300))))
  (func $print (loop (drop (call $write_noise (i32.const 1))) (br 0)))
  (func $log (loop (call $host_log (i32.const 2) (i32.const 32) (i32.const 5)) (br 0)))
  (func $scan
    (loop
      (drop (call $store_scan (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const -1)
        (i32.const 0) (i32.const 4096) (i32.const 0x400000) (i32.const 0x400000)))
      (br 0)))
  (func $read (loop (call $read_count) (br 0)))
  (func $count (loop (call $counter_add (i32.const 32) (i32.const 5) (i64.const 1)) (br 0)))

  (func $write_noise (param $fd i32) (result i32)
    (i64.store (i32.const 0x1000) (i64.const 0x600000020))
    (call $fd_write (local.get $fd) (i32.const 0x1000) (i32.const 1) (i32.const 0x1008)))

  ;; Acts that take room.
  (func $write (loop (call $put (i32.const 0x400000) (i32.const 1000)) (br 0)))
  (func $recurse (call $recurse))
  (func $grow_memory ;; and touch every page
    (local $page i32)
    (loop
      (local.set $page (memory.grow (i32.const 1)))
      (if (i32.lt_s (local.get $page) (i32.const 0)) (then unreachable))
      (memory.fill (i32.shl (local.get $page) (i32.const 16)) (i32.const 1) (i32.const 0x10000))
      (br 0)))
  (func $grow_table
    (loop (br_if 0 (i32.ge_s (table.grow $spare (ref.func $loop) (i32.const 100000)) (i32.const 0))))
    unreachable)
  (func $fan_out ;; 4,096 more of the answer
    (local $copies i32)
    (loop
      (memory.copy (i32.add (global.get $entry) (i32.const 56)) (global.get $entry) (i32.const 56))
      (call $next_entry)
      (local.set $copies (i32.add (local.get $copies) (i32.const 1)))
      (br_if 0 (i32.lt_u (local.get $copies) (i32.const 4096)))))
  (func $emit ;; 2 GiB, all of it the same half mebibyte
    (i64.store offset=8 (global.get $entry) (i64.const 0x8000000400000))
    (call $fan_out))
  (func $rearm (call $timer_set (i32.const 0) (i64.const 0) (i32.const 32) (i32.const 5)))
  (func $long_timer (call $timer_set (i32.const 0) (i64.const 0x7000000000000000) (i32.const 0x400000) (i32.const 30000)))
  (func $long_topic
    (memory.fill (i32.const 0x300000) (i32.const 0x61) (i32.const 40000))
    (i64.store offset=48 (global.get $entry) (i64.const 0x9c4000300000)))

  ;; Acts that break a rule.
  (func $wild_call (call $put (i32.const -2) (i32.const 4)))
  (func $wild_load (drop (i32.load (i32.const -4))))
  (func $wild_reply (global.set $reply (i32.const -8)))
  (func $wild_span (i32.store offset=8 (global.get $entry) (i32.const -2)))
  (func $garbage (memory.fill (global.get $entry) (i32.const 0xab) (i32.const 56)))
  (func $exit (call $proc_exit (i32.const 0)))
  (func $panic (call $abort (i32.const 48) (i32.const 13)))
  (func $other_store
    (drop (call $store_get (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))))
  (func $poison (global.set $poisoned (i32.const 1))) ;; the next record traps

  ;; The test leaves its file open in the host as descriptor 3, and its listener
  ;; as 4. The record's key is the file's path. 8 is EBADF.
  (func $file
    (call $give_up_if (i32.and
      (i32.eq (i32.const 8) (call $write_noise (i32.const 3)))
      (i32.eq (i32.const 8)
        (call $path_open (i32.const 3) (i32.const 0) (i32.load (global.get $record)) (i32.load offset=4 (global.get $record))
          (i32.const 8) (i64.const -1) (i64.const -1) (i32.const 0) (i32.const 0x1000)))))) ;; truncate
  (func $socket
    (call $give_up_if (i32.eq (i32.const 8) (call $sock_accept (i32.const 4) (i32.const 0) (i32.const 0x1000)))))
  (func $give_up_if (param $denied i32)
    (if (local.get $denied) (then (call $abort (i32.const 64) (i32.const 13)))))

  ;; Spare parts. "calm" in a text above can become "hang", "exit" or "puts",
  ;; these exports can get the names that they resemble, and these locals can
  ;; become millions.
  (start $start)
  (func $start (call $act_early (i32.const 86)))
  (func $act_early (param $word i32)
    (local $initial i32)
    (local.set $initial (i32.load8_u (local.get $word)))
    (if (i32.eq (local.get $initial) (i32.const 0x68)) (then (call $sleep)))
    (if (i32.eq (local.get $initial) (i32.const 0x65)) (then (call $exit)))
    (if (i32.eq (local.get $initial) (i32.const 0x70)) (then (call $put (i32.const 0) (i32.const 4)))))
  (func (export "_INITIALIZE") (export "_START") (export "WS_HANDLE_ERROR") (call $sleep))
  (func (export "WS_INIT") (param i32) (result i32)
    (local i32 i64 f32 f64)
    (call $loop)
    (i32.const 0)))
