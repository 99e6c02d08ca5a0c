// Package guest joins the roles' packages to whatever drives them: the ABI's
// frames in Wasm, and plugintest elsewhere.
package guest

import (
	"errors"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// The roles, as the ABI names them.
const (
	Deserializer = "deserializer"
	Serializer   = "serializer"
	Processor    = "processor"
	Handler      = "handler"
	Migration    = "migration"
)

// The ABI's events.
const (
	EventRecord = iota
	EventTimer
	EventPunctuation
)

// The ABI's statuses.
const (
	StatusResult = iota
	StatusError
	StatusSkip
	StatusDeadLetter
	StatusSettled
)

// Setup is the document that ws_init gets.
type Setup struct {
	plugin.Setup
	Role    string   `doc:"role"`
	Parents []string `doc:"parents"`
	Stores  []string `doc:"stores"`
	Globals []string `doc:"globals"`
	Version int64    `doc:"version"`
}

// Event is one record of a frame.
type Event struct {
	Record plugin.Record
	Type   uint8
	// Source is the index of a parent, a clock or a schedule.
	Source               uint16
	StreamTime, WallTime int64
	// Detail is a handler's document, or the bytes of a processor's position.
	Detail value.Value
	// Old is valid only in a change.
	IsChange bool
	Old      plugin.Record
	// Resumes says that the record is to come again, so the rest of the frame must wait.
	Resumes bool
}

// Step works on one event, and answers it through Answer or with an error.
type Step func(*Event) error

type registration struct {
	role  string
	start func(*Setup) (Step, error)
}

var registered []registration

// Register gives the module a role.
func Register(role string, start func(*Setup) (Step, error)) {
	for _, earlier := range registered {
		if earlier.role == role {
			panic(role + ".Register was called twice")
		}
	}
	registered = append(registered, registration{role, start})
}

// Start makes an instance in the role that setup names.
func Start(setup *Setup) (Step, error) {
	for _, r := range registered {
		if r.role == setup.Role {
			return r.start(setup)
		}
	}
	return nil, errors.New("the plugin is no " + setup.Role + ": call " + setup.Role +
		".Register from an init function, since main never runs")
}
