package plugin

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"

// Level is the importance of a log line.
type Level int32

// The levels.
const (
	LevelDebug Level = iota
	LevelInfo
	LevelWarning
	LevelError
)

// Log writes a line to the host's log. Lines past the rate limit are dropped.
func Log(level Level, text string) { host.Calls.Log(int32(level), text) }

// AddToCounter adds an amount, which is not negative, to one of the plugin's
// counters. A metric's name matches [a-z][a-z0-9_]{0,63}, and a plugin has at most 64.
func AddToCounter(name string, amount int64) { host.Calls.Count(name, amount) }

// SetGauge sets one of the plugin's gauges.
func SetGauge(name string, reading float64) { host.Calls.Gauge(name, reading) }
