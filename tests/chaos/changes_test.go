//go:build ci && linux

package chaos

import (
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// A change may be refused or called off, since other faults meet it. It counts only if results show the new code.

func (s *strike) swap() bool {
	s.wanted.Build++
	_, script := s.writeFiles("next", s.wanted)
	return s.change(func(seen stamps) bool { return seen.Build == s.wanted.Build }, "plugin", "swap", "http://"+s.victim.api, "ledger", script)
}

// deploy changes both sides of a repartition, and adds or removes a subtopology.
func (s *strike) deploy() bool {
	s.wanted.Below++
	return s.deployWanted(func(seen stamps) bool { return seen.Below == s.wanted.Below })
}

func (s *strike) migrate() bool {
	s.wanted.Version++
	return s.deployWanted(func(seen stamps) bool { return seen.Version == s.wanted.Version })
}

func (s *strike) deployWanted(shows func(stamps) bool) bool {
	pipeline, _ := s.writeFiles("next", s.wanted)
	return s.change(shows, "deploy", "http://"+s.victim.api, pipeline)
}

// change does not wait out probation, so the next change may come during that.
func (s *strike) change(shows func(stamps) bool, args ...string) bool {
	s.linger()
	cmd := harness.Command(s, s.env.Dir, args...)
	cmd.Env = append(cmd.Env, "WASMSTREAMS_API_TOKEN="+apiToken)
	command := harness.StartCommand(s, cmd)
	defer command.Kill()
	shown := func() bool {
		seen, _ := s.model.latest()
		return shows(seen)
	}
	s.within(patience, func() bool { return shown() || command.Exited() })
	if !shown() {
		s.awaitPayments(time.Now())
	}
	if !shown() && command.Exited() {
		s.notef("  %s says: %s", args[0], strings.TrimSpace(command.Log()))
		if command.Wait() == 0 {
			s.Fatalf("%s has succeeded, and results still come from the code before", args[0])
		}
	}
	return shown()
}
