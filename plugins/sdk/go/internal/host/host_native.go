//go:build !wasm

package host

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"

// Fake is a host outside Wasm. Its methods are those of the real one.
type Fake interface {
	Get(t Table, key []byte) value.Value
	Put(t Table, key []byte, v value.Value)
	Scan(page []Entry, t Table, from, to []byte, reverse bool, limit int) []Entry
	SetTimer(clock int32, due int64, key []byte)
	CancelTimer(clock int32, due int64, key []byte)
	ResumeAt(position []byte)
	AdvanceWatermark(time int64) int64
	HighestTime() int64
	ZoneOffset(zone string, time int64) int64
	IdleWatermark(after int64)
	Schedule(clock int32, interval int64) int32
	CancelSchedule(schedule int32)
	Declare(manifest value.Value)
	Log(level int32, text string)
	Count(name string, amount int64)
	Gauge(name string, reading float64)
	Schema(request value.Value) (answer value.Value, retry bool)
}

// Calls is set by plugintest while it runs a plugin.
var Calls Fake
