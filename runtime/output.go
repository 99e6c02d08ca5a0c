package runtime

import (
	"bytes"
	"strings"
)

const maxLineBytes = 4 << 10

// evidence says how well a line on standard error explains a fault.
type evidence byte

const (
	noEvidence evidence = iota
	lastLine            // what C and Rust print before they abort
	panicLine           // what Go prints before its traceback
)

// output splits a guest's standard output and standard error into lines, and
// keeps the line of the running call that best explains a fault.
type output struct {
	emit     func(line string)
	partial  [stderr + 1][]byte // by file descriptor
	evidence evidence
	reason   string
}

// write takes data up to its first line end, and returns the rest.
func (o *output) write(fd uint32, data []byte) []byte {
	line, rest, ended := bytes.Cut(data, []byte{'\n'})
	room := maxLineBytes - len(o.partial[fd])
	o.partial[fd] = append(o.partial[fd], line[:min(len(line), room)]...)
	if ended {
		o.endLine(fd)
	}
	return rest
}

func (o *output) endLine(fd uint32) {
	line := string(o.partial[fd])
	o.partial[fd] = o.partial[fd][:0]
	if line == "" {
		return
	}
	if fd == stderr && o.evidence != panicLine && !strings.HasPrefix(line, "note: run with `RUST_BACKTRACE") {
		o.reason, o.evidence = line, lastLine
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			o.evidence = panicLine
		}
	}
	if o.emit != nil {
		o.emit(line)
	}
}

func (o *output) flush() {
	o.endLine(stdout)
	o.endLine(stderr)
}

// explain adds to the description of a trap the line on standard error that best explains it. A Go panic's line
// replaces the description.
func (o *output) explain(trap string) string {
	switch o.evidence {
	case panicLine:
		return printable(o.reason, maxMessageBytes)
	case lastLine:
		return trap + ", after printing: " + printable(o.reason, maxMessageBytes)
	}
	return trap
}
