package api

import (
	"net/http"
	"net/http/pprof"
)

func (s *Server) getProfile(w http.ResponseWriter, r *http.Request) error {
	if !s.cfg.Settings.API.Profiling {
		return errorf(http.StatusNotFound, "profiling is off; set api.profiling: true")
	}
	switch r.PathValue("profile") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		// This has no cmdline, which could hold a secret after --set.
		pprof.Index(w, r)
	}
	return nil
}
