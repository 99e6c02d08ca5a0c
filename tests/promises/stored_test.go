package promises

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestResumesFromTheTopicsAlone(t *testing.T) {
	eachFixture(t, "stored", func(t *testing.T, fixture string) {
		r, _ := openRecording(t, fixture)
		newApplication(t, fixture, r.replay(t)).expectToResume(r)
	})
}

// fillsStore takes a topic's name without the application's prefix.
func fillsStore(topic string) bool {
	return strings.HasSuffix(topic, "-changelog") || strings.HasPrefix(topic, "global-")
}

// spoil overwrites every record from which what the state directory holds could be rebuilt.
func (r recording) spoil() {
	for _, topic := range r.Topics {
		if !fillsStore(topic.Name) {
			continue
		}
		for partition, entries := range topic.Partitions {
			if r.Checkpointed != nil {
				entries = entries[:r.Checkpointed[topic.Name][int32(partition)]]
			}
			for i := range entries {
				entries[i].Value = []byte(`"spoiled"`)
			}
		}
	}
}

// With the topics spoiled, the right results can only come from the state
// directory: the same run without it fails.
func TestResumesFromTheStateDirectory(t *testing.T) {
	eachFixture(t, "stored", func(t *testing.T, fixture string) {
		r, stateDir := openRecording(t, fixture)
		r.spoil()
		a := newApplication(t, fixture, r.replay(t))
		a.command("run", "--drain").ExpectExit(1)

		a = newApplication(t, fixture, r.replay(t))
		r.restore(t, stateDir, a.stateDir)
		a.expectToResume(r)
	})
}

func TestHistoryOfSwapsIsWhole(t *testing.T) {
	eachFixture(t, "stored", func(t *testing.T, fixture string) {
		r, _ := openRecording(t, fixture)
		a := newApplication(t, fixture, r.replay(t))
		defer a.serve().Stop()
		got := a.history()
		if len(r.History) == 0 || !reflect.DeepEqual(got, r.History) {
			t.Errorf("got  %+v\nwant %+v", got, r.History)
		}
	})
}

// During an upgrade, today's binary finds old instances in its group.
func TestAnEarlierMemberIsUnderstood(t *testing.T) {
	eachFixture(t, "stored", func(t *testing.T, fixture string) {
		r, _ := openRecording(t, fixture)
		a := newApplication(t, fixture, r.replay(t))
		client := a.Client()

		join := kmsg.NewPtrJoinGroupRequest()
		join.Group, join.ProtocolType, join.SessionTimeoutMillis = r.App, "consumer", int32(harness.Patience.Milliseconds())
		join.RebalanceTimeoutMillis = join.SessionTimeoutMillis
		join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "wasmstreams", Metadata: r.Subscription}}
		joined, err := join.RequestWith(t.Context(), client)
		if err == nil && errors.Is(kerr.ErrorForCode(joined.ErrorCode), kerr.MemberIDRequired) {
			join.MemberID = joined.MemberID
			joined, err = join.RequestWith(t.Context(), client)
		}
		harness.Check(t, err)
		sync := kmsg.NewPtrSyncGroupRequest()
		sync.Group, sync.Generation, sync.MemberID = r.App, joined.Generation, joined.MemberID
		sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: r.Assignment}}
		synced, err := sync.RequestWith(t.Context(), client)
		harness.Check(t, err)
		harness.Check(t, cmp.Or(kerr.ErrorForCode(joined.ErrorCode), kerr.ErrorForCode(synced.ErrorCode)))

		got := a.members()
		if !reflect.DeepEqual(got, r.Members) || !slices.Contains(got[0].Active, "0_0") {
			t.Errorf("got  %+v\nwant %+v", got, r.Members)
		}
	})
}
