// Package handler makes a plugin an error handler, which decides what becomes
// of a record that failed.
package handler

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
)

// Func decides about r, the failed input as it was read from Kafka.
type Func func(r *plugin.Record, f Failure) Decision

// Failure says what went wrong, and where.
type Failure struct {
	Stage   Stage  `doc:"stage"`
	Kind    Kind   `doc:"kind"`
	Message string `doc:"message"`
	Node    string `doc:"node"`
	Plugin  string `doc:"plugin"`
}

// Stage is the work that failed.
type Stage string

// The stages. More may come.
const (
	StageDeserialize Stage = "deserialize"
	StageTimestamp   Stage = "timestamp"
	StageProcess     Stage = "process"
	StageSerialize   Stage = "serialize"
	StageProduce     Stage = "produce"
)

// Kind is the way in which it failed.
type Kind string

// The kinds. More may come.
const (
	KindError   Kind = "error"   // a plugin returned an error, or the host refused the record
	KindTrap    Kind = "trap"    // a plugin crashed
	KindTimeout Kind = "timeout" // a plugin ran past its time limit
	KindLimit   Kind = "limit"   // a plugin broke another limit
)

// Decision is what becomes of the record.
type Decision uint8

// The decisions.
const (
	// Stop ends the application, and commits nothing past the record.
	Stop Decision = iota
	// Skip drops the record.
	Skip
	// DeadLetter sends it to the dead-letter topic. In a global, it is Stop.
	DeadLetter
)

// Register names the function that sets up each instance. Call it once, from init.
func Register(setup func(*plugin.Setup) (Func, error)) {
	guest.Register(guest.Handler, func(s *guest.Setup) (guest.Step, error) {
		decide, err := setup(&s.Setup)
		return func(e *guest.Event) error {
			var failure Failure
			if err := e.Detail.Decode(&failure); err != nil {
				return err
			}
			status := uint8(guest.StatusError)
			switch decide(&e.Record, failure) {
			case Skip:
				status = guest.StatusSkip
			case DeadLetter:
				status = guest.StatusDeadLetter
			}
			guest.Answer(status, &plugin.Record{}, "", "")
			return nil
		}, err
	})
}
