package runtime

import (
	"errors"
	"iter"
)

const commandExport = "_start"

// A command is the one long call of a module's _start. It is a coroutine, so the
// guest runs only while its owner waits in Resume.
type command struct {
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool // nil unless _start is running
	err   error
}

// Resume starts or continues _start, and returns when a host function calls Suspend. Each Resume has the time limit of
// one call. Any error is a *Fault. It is also a fault if _start returns.
func (in *Instance) Resume() error {
	c := &in.command
	start := in.Func(commandExport)
	if in.closed || start == nil {
		return &Fault{Kind: Trap, Message: "the instance is closed, or is no command"}
	}
	if c.next == nil {
		c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
			c.yield = yield
			c.err = start.run(nil)
			c.yield = nil
			if c.err == nil {
				c.err = &Fault{Kind: Trap, Message: in.output.explain("its main function returned")}
			}
		})
	}
	in.memory.refused, in.output.evidence = false, noEvidence
	in.watch.begin()
	c.next()
	return c.err
}

// Suspend makes Resume return, and blocks until Resume is called again. Only a HostFunc with Suspends set may call it.
// If Suspend returns an error, the host function must return that error, which ends the guest.
func (in *Instance) Suspend() error {
	switch {
	case in.command.yield == nil:
		return errors.New("only the main function may wait")
	case !in.command.yield(struct{}{}):
		return errors.New("the instance is closed")
	}
	return nil
}

// end unwinds a suspended guest, without running any more of its code.
func (c *command) end() {
	if c.stop != nil {
		c.stop()
	}
}
