package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

const (
	maxFatalBytes = 16 << 10
	// fatalWait stays below the idle timeouts of common proxies.
	fatalWait = 25 * time.Second
)

// fatalError is why an instance stopped.
type fatalError struct {
	Time      time.Time `json:"time"`
	ProcessID string    `json:"process_id"`
	Endpoint  string    `json:"endpoint"`
	Error     string    `json:"error"`
	// Failure is nil if no record was at fault.
	Failure *failure `json:"failure,omitempty"`
}

type fatalErrors struct {
	Errors []fatalError `json:"errors"`
	// Stopping says that the instance which answers is stopping on the first of them.
	Stopping bool `json:"stopping,omitempty"`
	Coverage
}

// ReportFatal keeps the error on which the instance stops, for its next start and for the other
// instances. It may be called once. A nil Server ignores it.
func (s *Server) ReportFatal(ctx context.Context, cause error) {
	if s == nil {
		return
	}
	s.fatal = s.newFatal(time.Now(), cause.Error())
	f := task.FailureBehind(cause)
	if f != nil {
		s.fatal.Failure = new(s.describeFailure(f, true))
		s.fatal.Failure.Outcome = stopped
	}
	close(s.failed)

	if err := s.saveFatal(s.fatal); err != nil {
		s.cfg.Log.Warn("The console will not show this error after a restart", "error", err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	if err := s.cfg.Fleet.PublishFatal(ctx, withoutRecord(s.fatal, cause)); err != nil {
		s.cfg.Log.Debug("The other instances will not show this error", "error", err)
	}
}

func (s *Server) newFatal(at time.Time, message string) fatalError {
	return fatalError{Time: at, ProcessID: s.cfg.Dir.ProcessID, Endpoint: s.endpoint, Error: string(task.ExcerptOf([]byte(message), maxFatalBytes).Data)}
}

func (s *Server) saveFatal(e fatalError) error {
	text, _ := json.Marshal(e) // It holds only strings and numbers.
	return os.WriteFile(filepath.Join(s.cfg.Dir.Path, state.FatalFile), text, 0o600)
}

// recordCrashes makes a crash of the last run its fatal error, and has the runtime write down one of this run.
func (s *Server) recordCrashes() error {
	path := filepath.Join(s.cfg.Dir.Path, state.CrashFile)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		trace, err := os.ReadFile(path)
		if err == nil {
			err = s.saveFatal(s.newFatal(info.ModTime(), "the process crashed:\n"+string(trace)))
		}
		if err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(debug.SetCrashOutput(file, debug.CrashOptions{}), file.Close())
}

func (s *Server) getFatal(w http.ResponseWriter, r *http.Request) error {
	p := readParameters(r, "wait")
	wait := p.flag("wait")
	if p.err != nil {
		return p.err
	}
	if wait {
		select {
		case <-s.failed:
		case <-time.After(fatalWait):
		case <-r.Context().Done():
		}
	}
	answer := fatalErrors{Errors: []fatalError{}, Coverage: complete()}
	select {
	case <-s.failed:
		// There is no time left to ask the others.
		answer.Errors, answer.Stopping = append(answer.Errors, s.fatal), true
		for _, other := range s.others() {
			answer.lack(other, errStopping)
		}
		return writeJSON(w, http.StatusOK, answer)
	default:
	}

	var own fatalError
	text, _ := os.ReadFile(filepath.Join(s.cfg.Dir.Path, state.FatalFile)) // Most instances have none.
	if json.Unmarshal(text, &own) == nil {
		answer.Errors = append(answer.Errors, own)
	}
	if fromPeer(r) {
		return writeJSON(w, http.StatusOK, answer)
	}
	var reports []report[fatalErrors]
	reports, answer.Coverage = askOthers[fatalErrors](r.Context(), s, "/v1/fatal")
	for _, report := range reports {
		answer.Errors = append(answer.Errors, report.body.Errors...)
	}
	var last publishedFatal
	isListed := func(e fatalError) bool { return e.ProcessID == last.ProcessID && !e.Time.Before(last.Time) }
	if json.Unmarshal(s.cfg.Fleet.LastFatal(), &last) == nil && !slices.ContainsFunc(answer.Errors, isListed) {
		answer.Errors = append(answer.Errors, s.withRecord(r.Context(), last))
	}
	slices.SortStableFunc(answer.Errors, func(a, b fatalError) int { return b.Time.Compare(a.Time) })
	listed := map[string]bool{}
	answer.Errors = slices.DeleteFunc(answer.Errors, func(e fatalError) bool {
		older := listed[e.ProcessID]
		listed[e.ProcessID] = true
		return older
	})
	return writeJSON(w, http.StatusOK, answer)
}

var errStopping = errors.New("it was not asked, since this instance is stopping")
