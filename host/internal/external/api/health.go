package api

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

// Health says whether an instance works, and why not.
type Health struct {
	// State names the first problem: stuck, stopping, starting, loading, joining
	// or restoring. With none it is running.
	State   string `json:"state"`
	Healthy bool   `json:"healthy"`
	Ready   bool   `json:"ready"`
	// Problems go to callers without a token, so they name nothing of the pipeline.
	Problems []string `json:"problems"`
}

func (h *Health) note(state, format string, args ...any) {
	h.State, h.Problems = cmp.Or(h.State, state), append(h.Problems, fmt.Sprintf(format, args...))
}

func (s *Server) health(parts Parts) Health {
	h := Health{Problems: []string{}}
	s.noteStuck(&h, parts)
	h.Healthy = len(h.Problems) == 0
	s.noteUnready(&h, parts)
	h.Ready = len(h.Problems) == 0
	h.State = cmp.Or(h.State, "running")
	return h
}

func (s *Server) noteStuck(h *Health, parts Parts) {
	check := func(thread string, last time.Time) {
		if silence := time.Since(last); silence > s.cfg.Settings.MaxPollInterval {
			h.note("stuck", "%s has been stuck for %v, which is longer than max.poll.interval.ms", thread, silence.Round(time.Second))
		}
	}
	if parts.GlobalThread != nil {
		check("the global thread", parts.GlobalThread.Status().At)
	}
	if parts.Threads != nil {
		threads, _ := parts.Threads.Status()
		for i, thread := range threads {
			check(fmt.Sprintf("stream thread %d", i+1), thread.At)
		}
		if cause := parts.Threads.Blocked(); cause != "" {
			h.note("stuck", "%s", cause)
		}
	}
}

func (s *Server) noteUnready(h *Health, parts Parts) {
	select {
	case <-s.stopping:
		h.note("stopping", "the instance is stopping")
		return
	default:
	}
	if parts.GlobalThread == nil && parts.Threads == nil {
		h.note("starting", "the instance is reaching the brokers and checking its topics")
		return
	}

	var loading, left int64
	for _, global := range s.globals(parts) {
		if !global.Loaded {
			loading, left = loading+1, left+global.Lag
		}
	}
	if loading > 0 {
		h.note("loading", "%d of %d globals are loading, with %d offsets left", loading, len(parts.Plan.Globals), left)
	}

	assigned := len(parts.Plan.Subtopologies) == 0
	if parts.Threads != nil {
		_, assigned = parts.Threads.Status()
	}
	if !assigned && loading == 0 {
		h.note("joining", "the instance is waiting for the group to give it its tasks")
	}

	var active, restoring, remaining int64
	for _, task := range tasksOf(parts) {
		if task.Standby {
			continue
		}
		active++
		if task.State != "running" {
			restoring, remaining = restoring+1, remaining+task.RestoreRemaining
		}
	}
	if restoring > 0 {
		h.note("restoring", "%d of %d tasks are restoring, with %d offsets left", restoring, active, remaining)
	}
}

func (s *Server) getHealth(w http.ResponseWriter, _ *http.Request) error {
	h := s.health(s.parts())
	return writeProbe(w, h, h.Healthy)
}

func (s *Server) getReadiness(w http.ResponseWriter, _ *http.Request) error {
	h := s.health(s.parts())
	return writeProbe(w, h, h.Ready)
}

func writeProbe(w http.ResponseWriter, h Health, passed bool) error {
	if passed {
		return writeJSON(w, http.StatusOK, h)
	}
	return writeJSON(w, http.StatusServiceUnavailable, h)
}
