package group

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAssignmentListsOnlyPartitionsThatExist(t *testing.T) {
	p := newProfile(MemberConfig{Tasks: []TaskInfo{
		{ID: task(0, 1), Inputs: []string{"wide"}},
		{ID: task(0, 0), Inputs: []string{"wide", "narrow"}},
	}})
	var standard kmsg.ConsumerMemberAssignment
	check(t, standard.ReadFrom(grant{Share: share{Active: taskList{task(0, 0), task(0, 1)}}}.encode(p)))
	want := []kmsg.ConsumerMemberAssignmentTopic{{Topic: "narrow", Partitions: []int32{0}}, {Topic: "wide", Partitions: []int32{0, 1}}}
	if !reflect.DeepEqual(standard.Topics, want) {
		t.Errorf("got %+v, want %+v", standard.Topics, want)
	}
}

func TestUnreadableUserDataIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"":                         "not written by wasmstreams",
		"\x00\x00\x00\x0b\x00":     "not written by wasmstreams",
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
