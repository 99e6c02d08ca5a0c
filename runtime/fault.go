package runtime

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"

	"github.com/wasmstreams/wasmstreams/runtime/internal/guard"
)

// A FaultKind says why a call ended early.
type FaultKind int

// The kinds of Fault.
const (
	Trap    FaultKind = iota // the guest trapped or exited, or a host function failed
	Timeout                  // the call ran out of time
	Limit                    // the guest ran out of memory or stack, or broke a host function's limit
)

// String returns "trap", "timeout" or "limit".
func (k FaultKind) String() string {
	switch k {
	case Timeout:
		return "timeout"
	case Limit:
		return "limit"
	}
	return "trap"
}

// A Fault is a call that did not return.
type Fault struct {
	Kind    FaultKind
	Message string
	// Stack names up to 30 of the guest's functions, innermost first.
	Stack []string

	cause error
}

// Error returns the message.
func (f *Fault) Error() string { return f.Message }

// Unwrap returns the host function's error, if one ended the call.
func (f *Fault) Unwrap() error { return f.cause }

const maxMessageBytes = 1024

var errStackOverflow = &Fault{Kind: Limit, Message: "stack overflow: calls nest deeper than the stack limit allows"}

// fault explains an error from wazero.
func (in *Instance) fault(err error) *Fault {
	in.output.flush()
	// wazero offers its stack trace only as text. Use the last trace in the text, since a host function's error comes
	// before it and may quote anything.
	summary, trace := err.Error(), ""
	if i := strings.LastIndex(summary, "\nwasm stack trace:\n"); i >= 0 {
		summary, trace = summary[:i], summary[i:]
	}
	fault := &Fault{Message: strings.TrimPrefix(summary, "wasm error: "), Stack: in.module.stackOf(trace)}

	var fromHost hostError
	var inner *Fault
	switch {
	case errors.As(err, &fromHost):
		fault.Message, fault.cause = fromHost.Error(), fromHost.error
		if errors.As(fault.cause, &inner) {
			fault.Kind, fault.Message = inner.Kind, inner.Message
		}
	case fault.Message == "stack overflow":
		fault.Kind, fault.Message = Limit, errStackOverflow.Message
	default:
		fault.Message = in.output.explain(fault.Message)
	}
	if fault.Kind == Trap && in.memory.refused {
		fault.Kind = Limit
		fault.Message = fmt.Sprintf("out of memory at the memory limit of %s: %s", byteSize(in.module.memoryLimit), fault.Message)
	}
	return fault
}

// guestFrame matches a function in wazero's trace. The guard strips function names, so wazero prints the index.
var guestFrame = regexp.MustCompile(`\n\t\.\$(\d+)\(`)

func (m *Module) stackOf(trace string) (stack []string) {
	for _, match := range guestFrame.FindAllStringSubmatch(trace, -1) {
		index, _ := strconv.Atoi(match[1])
		original, own := guard.OriginalIndex(index, len(m.iface.Imports))
		if name := m.names[index]; own && name != "" {
			stack = append(stack, readableName(name))
		} else if own {
			stack = append(stack, fmt.Sprintf("func[%d]", original))
		}
	}
	return stack
}

// rustSymbol matches both of Rust's manglings, which its linker leaves in place.
var rustSymbol = regexp.MustCompile(`^_R|^_ZN.*17h[0-9a-f]{16}E`)

func readableName(name string) string {
	const log2MaxNameBytes = 8
	if len(name) <= maxMessageBytes && rustSymbol.MatchString(name) {
		name = demangle.Filter(name, demangle.MaxLength(log2MaxNameBytes))
	}
	return printable(name, 1<<log2MaxNameBytes)
}

// printable cuts a guest's text to about limit bytes, and makes it one line of valid UTF-8 with no control characters.
func printable(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
