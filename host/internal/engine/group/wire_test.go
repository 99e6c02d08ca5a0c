package group

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
)

func TestAssignmentListsOnlyPartitionsThatExist(t *testing.T) {
	p := newProfile(MemberConfig{Topology: Topology{Tasks: []TaskInfo{
		{ID: task(0, 1), Inputs: []string{"wide"}},
		{ID: task(0, 0), Inputs: []string{"wide", "narrow"}},
	}}})
	var standard kmsg.ConsumerMemberAssignment
	check(t, standard.ReadFrom(grant{Share: share{Active: taskList{task(0, 0), task(0, 1)}}}.encode(p)))
	want := []kmsg.ConsumerMemberAssignmentTopic{{Topic: "narrow", Partitions: []int32{0}}, {Topic: "wide", Partitions: []int32{0, 1}}}
	if !reflect.DeepEqual(standard.Topics, want) {
		t.Errorf("got %+v, want %+v", standard.Topics, want)
	}
}

// Releases work side by side in one group, so these bytes must decode for good.
func TestGroupDataOfVersion1IsRead(t *testing.T) {
	const (
		held       = "\xa4fActive\x82\x00\x01gStandby\x82\x00\x02fWarmup\x82\x00\x02gRelease\xa1aq\x82\x00\x00"
		subscribed = "WSGR\x01\xa8gProfile\xa6iProcessIDaphEndpointch:1gThreads\x02lTopologyHashdhash" +
			"fLayout\x81\xa4jPartitions\x03fInputs\x81binjChangelogs\x81clogoInputPartitions\x81\x03" +
			"fPolicy\xa3hStandbys\x01gWarmups\x02mAcceptableLag\x03kFingerprintA\ahSequence\x04dHeld" + held +
			"jGeneration\x05hRestored\x82\x00\x01fStored\x82\x00\x01iPositions\x81\x06"
		granted = "WSGR\x01\xa5gMadeForA\agRefusalbnoeShare" + held + "fMoving\xf5fRoster\x81\x86amapch:1\x02\x82\x00\x01\x82\x00\x02"
	)
	tasks := taskList{task(0, 1)}
	part := share{Active: tasks, Standby: taskList{task(0, 2)}, Warmup: taskList{task(0, 2)}, Release: map[string]taskList{"q": {task(0, 0)}}}
	for text, want := range map[string]any{
		subscribed: &subscription{
			Profile: profile{
				ProcessID: "p", Endpoint: "h:1", Threads: 2, TopologyHash: "hash", Policy: policy{Standbys: 1, Warmups: 2, AcceptableLag: 3},
				Layout: []subtopology{{Partitions: 3, Inputs: []string{"in"}, Changelogs: []string{"log"}, InputPartitions: []int32{3}}},
			},
			Fingerprint: []byte{7}, Sequence: 4, Held: part, Generation: 5, Restored: tasks, Stored: tasks, Positions: []int64{6},
		},
		granted: &grant{
			MadeFor: []byte{7}, Refusal: "no", Share: part, Moving: true,
			Roster: []rosterEntry{{MemberID: "m", ProcessID: "p", Endpoint: "h:1", Threads: 2, Active: tasks, Standby: part.Standby}},
		},
	} {
		got := reflect.New(reflect.TypeOf(want).Elem()).Interface()
		if err := decodeUserData([]byte(text), got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
	}
}

func TestUnreadableUserDataIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"":                         "not written by wasmstreams",
		"\x00\x00\x00\x0b\x00":     "not written by wasmstreams",
		userDataMagic + "\x00\xa0": "not written by wasmstreams",
		userDataMagic + "\x02":     "format version 2",
		userDataMagic + "\x01\xff": "damaged",
		userDataMagic + "\x01\xa0": "damaged",
	} {
		_, _, err := decodeSubscription((&kmsg.ConsumerMemberMetadata{UserData: []byte(data)}).AppendTo(nil))
		if err == nil {
			t.Fatalf("%q was accepted", data)
		}
		expectText(t, err.Error(), want)
	}
}

func TestWhichTopologyStands(t *testing.T) {
	member := func(hash string, generation int32, tasks ...int32) applicant {
		a := applicant{subscription: subscription{Profile: profile{TopologyHash: hash}, Generation: generation}}
		for _, partition := range tasks {
			a.Held.Active = append(a.Held.Active, task(0, partition))
		}
		return a
	}
	leader, other := member("leader's", noGeneration), member("other", noGeneration)
	for name, c := range map[string]struct {
		others []applicant
		want   string
	}{
		"an owner beats a majority":      {[]applicant{leader, member("other", 4, 0)}, "other"},
		"a newer owner beats stale ones": {[]applicant{member("leader's", 3, 0, 1), member("other", 4, 0)}, "other"},
		"an idle member beats newcomers": {[]applicant{leader, member("other", 4)}, "other"},
		"a majority of newcomers":        {[]applicant{other, other}, "other"},
		"a tie":                          {[]applicant{other}, "leader's"},
	} {
		if got := standingProfile(append(c.others, leader), leader.Profile).TopologyHash; got != c.want {
			t.Errorf("%s: the %s topology stands", name, got)
		}
	}
}

func TestAStoredMemberShowsItsInstance(t *testing.T) {
	p := profile{ProcessID: "b", Threads: 2, Layout: []subtopology{{Partitions: 1}}}
	g := groupmeta.NewGroupMetadata("g")
	AddStored(g, "b1", &p.ProcessID, "", subscription{Profile: p}.encode(), grant{Share: share{Standby: taskList{task(0, 0)}}}.encode(p))
	if b := g.Members[0]; b.ProcessID != "b" || b.Threads != 2 || len(b.Standby) != 1 {
		t.Errorf("got %+v", b)
	}
}
