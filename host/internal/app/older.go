package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// awaitOlderInstances waits until the group has no member of an older release that could not read what this release
// writes. It waits instead of failing, because a killed member stays in the group until its session expires.
func (in *instance) awaitOlderInstances(ctx context.Context) error {
	for logged := false; ; logged = true {
		var older []string
		err := in.cluster.Persist(ctx, "describing the group", func() (err error) {
			older, err = group.OlderMembers(ctx, in.cluster.Requestor(), in.settings.ApplicationID)
			return err
		})
		if errors.Is(err, kerr.GroupAuthorizationFailed) {
			// Joining the group reports this.
			return nil
		}
		// A member with our process id used the same state directory. We hold that directory now, so it has ended.
		older = slices.DeleteFunc(older, func(id string) bool { return id == in.dir.ProcessID })
		if err != nil || len(older) == 0 {
			return err
		}
		if !logged {
			in.log.Warn("Waiting for the instances of an older release to stop, since they cannot work beside this one", "processes", older)
		}
		if err := topiclog.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
