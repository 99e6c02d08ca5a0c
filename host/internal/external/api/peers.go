package api

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
)

// reportTimeout keeps one frozen instance from holding up the report of the rest.
const reportTimeout = 2 * time.Second

// others lists the other instances of the group.
func (s *Server) others() (others []groupmeta.Instance) {
	if member := s.parts().Member; member != nil {
		for _, instance := range member.Instances() {
			if instance.ProcessID != s.cfg.Dir.ProcessID {
				others = append(others, instance)
			}
		}
	}
	return others
}

// peer returns a client for reading, with the weaker of the two tokens.
func (s *Server) peer(endpoint string) (*Client, error) {
	if endpoint == "" {
		return nil, errorf(http.StatusServiceUnavailable, "that instance has no application.server")
	}
	settings := s.cfg.Settings.API
	return &Client{url: baseURL(settings, endpoint), token: cmp.Or(settings.ReadToken, settings.Token).Reveal(), http: s.peers}, nil
}

type report[T any] struct {
	instance groupmeta.Instance
	body     T
	err      error
}

// askOthers gets path from every other instance, side by side.
func askOthers[T any](ctx context.Context, s *Server, path string) []report[T] {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	others := s.others()
	reports := make([]report[T], len(others))
	var all sync.WaitGroup
	for i, instance := range others {
		all.Go(func() {
			r := &reports[i]
			r.instance = instance
			var client *Client
			client, r.err = s.peer(instance.Endpoint)
			if r.err == nil {
				r.err = client.Do(ctx, "GET", path, nil, &r.body)
			}
		})
	}
	all.Wait()
	return reports
}

// Fleet is every instance of the group, first the one that was asked.
type Fleet struct {
	Instances []FleetInstance `json:"instances"`
}

// FleetInstance has a Status, or an Error that says why not.
type FleetInstance struct {
	ProcessID string  `json:"process_id"`
	Endpoint  string  `json:"endpoint"`
	Status    *Status `json:"status,omitempty"`
	Error     string  `json:"error,omitempty"`
}

func (s *Server) getFleet(w http.ResponseWriter, r *http.Request) error {
	reports := askOthers[Status](r.Context(), s, "/v1/status")
	fleet := Fleet{Instances: []FleetInstance{{ProcessID: s.cfg.Dir.ProcessID, Endpoint: s.endpoint, Status: s.status()}}}
	for _, report := range reports {
		entry := FleetInstance{ProcessID: report.instance.ProcessID, Endpoint: report.instance.Endpoint}
		switch {
		case report.err != nil:
			entry.Error = report.err.Error()
		case report.body.ProcessID != entry.ProcessID:
			entry.Error = "another process answers at its application.server"
		default:
			entry.Status = &report.body
		}
		fleet.Instances = append(fleet.Instances, entry)
	}
	return writeJSON(w, http.StatusOK, fleet)
}
