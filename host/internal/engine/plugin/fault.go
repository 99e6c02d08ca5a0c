package plugin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wasmstreams/wasmstreams/runtime"
)

// FaultKind is the kind of a failure, as error handlers see it.
type FaultKind string

// The kinds. After any but KindError, the guest's instance is discarded.
const (
	KindError   FaultKind = "error"
	KindTrap    FaultKind = "trap"
	KindTimeout FaultKind = "timeout"
	KindLimit   FaultKind = "limit"
)

// Fault is a failure that a plugin, or the record it was given, is to blame for.
type Fault struct {
	Kind    FaultKind
	Message string
	// Stack names the guest's functions, innermost first.
	Stack []string
	// Input is the Record.Input of the record that failed.
	Input int32
}

func (f *Fault) Error() string { return f.Message }

// maxMessageSize keeps a guest's message from swamping logs and dead letters.
const maxMessageSize = 2048

func guestText(text []byte) string {
	if len(text) > maxMessageSize {
		return strings.ToValidUTF8(string(text[:maxMessageSize]), "\uFFFD") + "…"
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// Fault turns an entry with StatusError into a Fault.
func (r *Record) Fault() *Fault {
	return &Fault{Kind: KindError, Message: guestText(r.Value), Input: r.Input}
}

func faultOf(err error) *Fault {
	cause, isFault := errors.AsType[*runtime.Fault](err)
	if !isFault {
		return &Fault{Kind: KindTrap, Message: err.Error()}
	}
	fault := &Fault{Kind: KindTrap, Message: cause.Message, Stack: cause.Stack}
	switch cause.Kind {
	case runtime.Timeout:
		fault.Kind = KindTimeout
	case runtime.Limit:
		fault.Kind = KindLimit
	}
	return fault
}

func limitError(format string, args ...any) error {
	return &runtime.Fault{Kind: runtime.Limit, Message: fmt.Sprintf(format, args...)}
}

func (in *Instance) abort(a args) error {
	text, err := a.bytes(0)
	if err != nil {
		return err
	}
	return &runtime.Fault{Kind: runtime.Trap, Message: guestText(text)}
}
