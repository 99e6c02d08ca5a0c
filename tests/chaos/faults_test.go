//go:build ci && linux

package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// target is what a fault has to itself while it lasts.
type target int

const (
	aProcess target = 1 << iota
	aLink
	theCluster
	theCode
	theSize
)

// fault is a kind of fault. Its function reports whether it was seen to happen.
type fault struct {
	name  string
	apply func(*strike) bool
	takes target
	// weight is how often it comes, in proportion to the others.
	weight float64
	// evicts says that it outlasts session.timeout.ms.
	evicts bool
}

var faults = []fault{
	{name: "instance killed", apply: (*strike).kill, takes: aProcess, weight: 16},
	{name: "instance restarted", apply: (*strike).restart, takes: aProcess, weight: 3},
	{name: "instance frozen", apply: (*strike).freezeBriefly, takes: aProcess, weight: 8},
	{name: "instance frozen past the transaction timeout", apply: (*strike).freezePastTransaction, takes: aProcess, weight: 1.5},
	{name: "instance frozen until evicted", apply: (*strike).freezeUntilEvicted, takes: aProcess, weight: 1, evicts: true},
	{name: "stores lost", apply: (*strike).loseStores, takes: aProcess, weight: 6},
	{name: "machine lost", apply: (*strike).loseMachine, takes: aProcess, weight: 1, evicts: true},
	{name: "disk full", apply: (*strike).fillDisk, takes: aProcess, weight: 2},
	{name: "link cut", apply: (*strike).cutLink, takes: aLink, weight: 8},
	{name: "link cut to one broker", apply: (*strike).cutOneBroker, takes: aLink, weight: 6},
	{name: "link cut until evicted", apply: (*strike).cutUntilEvicted, takes: aProcess | aLink, weight: 1, evicts: true},
	{name: "link slow", apply: (*strike).slowLink, takes: aLink, weight: 8},
	{name: "link loses replies", apply: (*strike).loseReplies, takes: aLink, weight: 8},
	{name: "link delivers requests late", apply: (*strike).deliverLate, takes: aLink, weight: 8},
	{name: "broker killed", apply: (*strike).killBroker, takes: theCluster, weight: 1.5},
	{name: "broker stopped", apply: (*strike).stopBroker, takes: theCluster, weight: 1},
	{name: "broker frozen", apply: (*strike).freezeBroker, takes: theCluster, weight: 0.6},
	{name: "leaders moved", apply: (*strike).moveLeaders, takes: theCluster, weight: 4},
	{name: "scaled out", apply: (*strike).scaleOut, takes: theSize, weight: 3},
	{name: "scaled in", apply: (*strike).scaleIn, takes: theSize | aProcess | aLink, weight: 3},
	{name: "plugin swapped", apply: (*strike).swap, takes: theCode, weight: 3},
	{name: "pipeline deployed", apply: (*strike).deploy, takes: theCode, weight: 3},
	{name: "store migrated", apply: (*strike).migrate, takes: theCode, weight: 3},
}

// The defaults of the product.
const transactionTimeout, sessionTimeout = 10 * time.Second, 45 * time.Second

func (s *strike) kill() bool {
	s.victim.kill()
	signalled := s.victim.current().Wait() == -1
	s.sleep(s.upTo(time.Second))
	s.victim.start()
	return signalled
}

func (s *strike) restart() bool {
	s.victim.stop()
	s.sleep(s.upTo(2 * time.Second))
	s.victim.start()
	return true
}

// freeze stops the process while meanwhile runs, and reports whether the kernel showed it as stopped.
func (s *strike) freeze(meanwhile func()) bool {
	process := s.victim.current()
	process.Signal(syscall.SIGSTOP)
	meanwhile()
	frozen := s.within(time.Second, func() bool {
		return strings.Contains(harness.ReadFile(s, fmt.Sprintf("/proc/%d/status", process.PID())), "T (stopped)")
	})
	process.Signal(syscall.SIGCONT)
	return frozen
}

func (s *strike) freezeBriefly() bool { return s.freeze(s.waitBriefly) }

func (s *strike) freezePastTransaction() bool {
	return s.freeze(func() { s.sleep(transactionTimeout + time.Second + s.upTo(time.Second)) })
}

func (s *strike) freezeUntilEvicted() bool {
	logged := s.victim.logsFromNow()
	return s.freeze(s.awaitTakeover) && s.noticesEviction(logged)
}

// awaitTakeover requires the other instances to go on without the victim.
func (s *strike) awaitTakeover() {
	s.sleep(sessionTimeout)
	s.awaitPayments(time.Now())
}

func (s *strike) noticesEviction(logged func(string) bool) bool {
	s.linger()
	return s.within(sessionTimeout, func() bool { return logged("Lost all tasks") })
}

// loseStores leaves the instance its identity, so it gets its tasks back at once and must restore them.
func (s *strike) loseStores() bool {
	s.victim.kill()
	deleted := s.victim.delete(filepath.Join(s.env.App, "db"))
	s.victim.start()
	return deleted
}

// loseMachine starts a stranger to the group, while the dead member keeps its tasks and its open transactions.
func (s *strike) loseMachine() bool {
	s.victim.kill()
	deleted := s.victim.delete("*")
	s.victim.start()
	s.awaitTakeover()
	return deleted
}

// fillDisk requires that the instance ends at its next checkpoint, if it has anything to write.
func (s *strike) fillDisk() bool {
	const checkpointInterval = 30 * time.Second
	process := s.victim.expectExit()
	ballast, err := os.Create(filepath.Join(s.victim.stateDir, "ballast"))
	harness.Check(s, err)
	for size, step := int64(0), int64(diskBytes); step >= int64(os.Getpagesize()); {
		switch err := syscall.Fallocate(int(ballast.Fd()), 0, size, step); {
		case err == nil:
			size += step
		case errors.Is(err, syscall.ENOSPC):
			step /= 2
		case !errors.Is(err, syscall.EINTR):
			s.Fatal(err)
		}
	}
	s.linger()
	exited := s.within(2*checkpointInterval, process.Exited)
	process.Kill()
	// Badger writes through mapped files, where a full disk is a signal.
	if log := process.Log(); exited && !strings.Contains(log, "is full") && !strings.Contains(log, "no space left") && !strings.Contains(log, "SIGBUS") {
		s.Fatalf("instance %s has exited, and not for its full disk:\n%s", s.victim.name, lastLines(log))
	}
	harness.Check(s, errors.Join(ballast.Close(), os.Remove(ballast.Name())))
	s.victim.start()
	return exited
}

func (s *strike) scaleOut() bool {
	added := s.victim
	added.delete("*")
	added.start()
	s.linger()
	return s.within(2*sessionTimeout, added.runsTasks)
}

func (s *strike) scaleIn() bool {
	s.victim.stop()
	return true
}
