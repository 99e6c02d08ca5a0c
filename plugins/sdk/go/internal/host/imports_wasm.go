package host

import "unsafe"

// A string is passed as its address and length.

//go:wasmimport wasmstreams store_get
//go:noescape
func storeGet(table int32, key unsafe.Pointer, keySize int32, buffer unsafe.Pointer, limit int32) int32

//go:wasmimport wasmstreams global_get
//go:noescape
func globalGet(table int32, key unsafe.Pointer, keySize int32, buffer unsafe.Pointer, limit int32) int32

//go:wasmimport wasmstreams store_put
//go:noescape
func storePut(table int32, key unsafe.Pointer, keySize, kind int32, data unsafe.Pointer, dataSize int32)

//go:wasmimport wasmstreams store_delete
//go:noescape
func storeDelete(table int32, key unsafe.Pointer, keySize int32)

//go:wasmimport wasmstreams store_scan
//go:noescape
func storeScan(table int32, from unsafe.Pointer, fromSize int32, to unsafe.Pointer, toSize, reverse, max int32, buffer unsafe.Pointer, limit int32) int32

//go:wasmimport wasmstreams global_scan
//go:noescape
func globalScan(table int32, from unsafe.Pointer, fromSize int32, to unsafe.Pointer, toSize, reverse, max int32, buffer unsafe.Pointer, limit int32) int32

//go:wasmimport wasmstreams timer_set
//go:noescape
func timerSet(clock int32, due int64, key unsafe.Pointer, keySize int32)

//go:wasmimport wasmstreams timer_cancel
//go:noescape
func timerCancel(clock int32, due int64, key unsafe.Pointer, keySize int32)

//go:wasmimport wasmstreams resume_at
//go:noescape
func resumeAt(position unsafe.Pointer, size int32)

//go:wasmimport wasmstreams watermark_advance
func watermarkAdvance(time int64) int64

//go:wasmimport wasmstreams watermark_highest
func watermarkHighest() int64

//go:wasmimport wasmstreams zone_offset
func zoneOffset(zone string, time int64) int64

//go:wasmimport wasmstreams watermark_idle
func watermarkIdle(after int64)

//go:wasmimport wasmstreams schedule
func schedule(clock int32, interval int64) int32

//go:wasmimport wasmstreams schedule_cancel
func scheduleCancel(schedule int32)

//go:wasmimport wasmstreams declare
//go:noescape
func declare(manifest unsafe.Pointer, size int32)

//go:wasmimport wasmstreams log
//go:noescape
func log(level int32, text string)

//go:wasmimport wasmstreams counter_add
//go:noescape
func counterAdd(name string, amount int64)

//go:wasmimport wasmstreams gauge_set
//go:noescape
func gaugeSet(name string, reading float64)

//go:wasmimport wasmstreams abort
//go:noescape
func abort(text string)

//go:wasmimport wasmstreams schema_get
//go:noescape
func schemaGet(request unsafe.Pointer, requestSize int32, buffer unsafe.Pointer, limit int32) int32
