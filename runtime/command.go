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

// Resume runs _start, or goes on with it, until a host function calls Suspend. Each
// such stretch has the time limit of a call. Any error is a *Fault, and it is
// one for _start to return.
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

// Suspend makes Resume return, and waits for the next. Only a host function that
// Suspends may call it. That must return any error, which ends the guest.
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
