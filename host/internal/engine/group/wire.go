package group

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Members exchange Kafka's standard consumer structures, so that Kafka's tools
// show their partitions and lag. The user data within is userDataMagic, one
// byte of userDataVersion, then CBOR. Field names are thus part of the format;
// unknown ones are passed over.
const (
	protocolType    = "consumer"
	protocolName    = "wasmstreams"
	userDataMagic   = "WSGR"
	userDataVersion = 1
)

var errForeignData = errors.New("its group data was not written by wasmstreams")

// profile describes a process to the leader. It changes only when the inputs' partitions do, or with a deployment.
type profile struct {
	ProcessID, Endpoint string
	Threads             int
	TopologyHash        string
	// Layout is indexed by subtopology. The leader takes the tasks from the members' layouts, so any member can lead,
	// even one whose own topology is about to be refused.
	Layout []subtopology
	Policy policy
	Rack   string `cbor:",omitempty"`
}

type subtopology struct {
	Partitions         int32
	Inputs, Changelogs []string
	// InputPartitions is indexed like Inputs. Not every task reads every input.
	InputPartitions []int32
}

// policy holds the assignor's settings.
type policy struct {
	Standbys, Warmups int
	AcceptableLag     int64
}

// share is one member's part of an assignment.
type share struct {
	Active, Standby taskList
	// Warmup lists the standbys that are to become active here.
	Warmup taskList
	// Release lists the tasks to give up, by the process that gets them next.
	Release map[string]taskList
}

// subscription is what a member sends to the leader when it joins.
type subscription struct {
	Profile profile
	// Fingerprint is a hash of Profile. The leader returns it as grant.MadeFor.
	Fingerprint []byte
	// Sequence makes each join differ from the last. The coordinator would answer an identical join from any member but
	// the leader with the present generation, and start no rebalance.
	Sequence int64
	// Held is the share that the member has put into effect. Generation is the one that assigned it, or noGeneration.
	Held       share
	Generation int32
	// Follows says that the member switches to the application's deployments. Deployment is Topology.Deployment.
	Follows    bool  `cbor:",omitempty"`
	Deployment int64 `cbor:",omitempty"`
	// Era is the era of the member's release.
	Era int `cbor:",omitempty"`
	// Restored lists the standbys that have caught up.
	Restored taskList
	// Stored lists the tasks with local state. Positions is indexed like Stored, and comes from Host.Positions.
	Stored    taskList
	Positions []int64
}

// grant is the leader's answer to one subscription.
type grant struct {
	// MadeFor is the subscription's Fingerprint.
	MadeFor []byte
	Refusal string
	Share   share
	// Moving says that some task is withheld or warming up, so another rebalance is near.
	Moving bool
	// Roster lists every member and its tasks. It is absent when the group is too large to send it to everyone.
	Roster []rosterEntry
}

type rosterEntry struct {
	_                             struct{} `cbor:",toarray"`
	MemberID, ProcessID, Endpoint string
	Threads                       int
	Active, Standby               taskList
}

// taskList travels as a flat array: subtopology, partition, subtopology, …
type taskList []plan.TaskID

func (l taskList) MarshalCBOR() ([]byte, error) {
	flat := make([]int32, 0, 2*len(l))
	for _, id := range l {
		flat = append(flat, int32(id.Subtopology), id.Partition)
	}
	return cbor.Marshal(flat)
}

func (l *taskList) UnmarshalCBOR(data []byte) error {
	var flat []int32
	if err := cbor.Unmarshal(data, &flat); err != nil {
		return err
	}
	*l = nil
	for pair := range slices.Chunk(flat, 2) {
		if len(pair) != 2 || pair[0] < 0 || pair[1] < 0 {
			return fmt.Errorf("%v is not a task", pair)
		}
		*l = append(*l, plan.TaskID{Subtopology: int(pair[0]), Partition: pair[1]})
	}
	return nil
}

func newProfile(cfg MemberConfig) profile {
	s := cfg.Settings
	p := profile{
		ProcessID:    cfg.ProcessID,
		Endpoint:     s.ApplicationServer,
		Threads:      max(s.Threads, 1),
		TopologyHash: cfg.Hash,
		Rack:         s.Rack,
		Policy:       policy{s.StandbyReplicas, s.MaxWarmupReplicas, s.AcceptableRecoveryLag},
	}
	for _, task := range cfg.Tasks {
		for len(p.Layout) <= task.ID.Subtopology {
			p.Layout = append(p.Layout, subtopology{})
		}
		sub := &p.Layout[task.ID.Subtopology]
		sub.Partitions = max(sub.Partitions, task.ID.Partition+1)
		sub.Changelogs = slices.Sorted(slices.Values(task.Changelogs))
		for _, topic := range task.Inputs {
			i, found := slices.BinarySearch(sub.Inputs, topic)
			if !found {
				sub.Inputs, sub.InputPartitions = slices.Insert(sub.Inputs, i, topic), slices.Insert(sub.InputPartitions, i, 0)
			}
			sub.InputPartitions[i] = max(sub.InputPartitions[i], task.ID.Partition+1)
		}
	}
	return p
}

func (p profile) fingerprint() []byte {
	sum := sha256.Sum256(encodeUserData(p))
	return sum[:16]
}

func (p profile) knows(id plan.TaskID) bool {
	return id.Subtopology < len(p.Layout) && id.Partition < p.Layout[id.Subtopology].Partitions
}

// inputs yields the partitions that tasks read, in order of topic.
func (p profile) inputs(tasks taskList, yield func(topic string, partitions []int32)) {
	byTopic := map[string][]int32{}
	for _, id := range tasks {
		if !p.knows(id) {
			continue
		}
		sub := p.Layout[id.Subtopology]
		for i, topic := range sub.Inputs {
			if id.Partition < sub.InputPartitions[i] {
				byTopic[topic] = append(byTopic[topic], id.Partition)
			}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		yield(topic, byTopic[topic])
	}
}

func (s subscription) encode() []byte {
	meta := kmsg.ConsumerMemberMetadata{Version: 2, Generation: s.Generation, UserData: encodeUserData(s)}
	for _, sub := range s.Profile.Layout {
		meta.Topics = append(meta.Topics, sub.Inputs...)
	}
	s.Profile.inputs(s.Held.Active, func(topic string, partitions []int32) {
		meta.OwnedPartitions = append(meta.OwnedPartitions,
			kmsg.ConsumerMemberMetadataOwnedPartition{Topic: topic, Partitions: partitions})
	})
	return meta.AppendTo(nil)
}

// decodeSubscription parses a member's metadata. holds says whether the member owns partitions, which can be known even
// when its user data cannot be read.
func decodeSubscription(data []byte) (s subscription, holds bool, err error) {
	var meta kmsg.ConsumerMemberMetadata
	if meta.ReadFrom(data) != nil {
		return s, false, errForeignData
	}
	err = decodeUserData(meta.UserData, &s)
	uneven := func(sub subtopology) bool { return len(sub.Inputs) != len(sub.InputPartitions) }
	if err == nil && (len(s.Stored) != len(s.Positions) || s.Profile.Threads < 1 || slices.ContainsFunc(s.Profile.Layout, uneven)) {
		err = errors.New("its group data is damaged")
	}
	return s, len(meta.OwnedPartitions) > 0, err
}

func (g grant) encode(p profile) []byte {
	assignment := kmsg.ConsumerMemberAssignment{UserData: encodeUserData(g)}
	p.inputs(g.Share.Active, func(topic string, partitions []int32) {
		assignment.Topics = append(assignment.Topics,
			kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions})
	})
	return assignment.AppendTo(nil)
}

func decodeGrant(data []byte) (g grant, err error) {
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(data) != nil {
		return g, errForeignData
	}
	err = decodeUserData(assignment.UserData, &g)
	return g, err
}

func encodeUserData(v any) []byte {
	body, err := cbor.Marshal(v)
	if err != nil {
		panic(err) // Only the types above come here.
	}
	return slices.Concat([]byte(userDataMagic), []byte{userDataVersion}, body)
}

func decodeUserData(data []byte, v any) error {
	rest, ok := bytes.CutPrefix(data, []byte(userDataMagic))
	if !ok || len(rest) == 0 || rest[0] == 0 {
		return errForeignData
	}
	if rest[0] > userDataVersion {
		return fmt.Errorf("its group data has format version %d, from a newer wasmstreams; the newest known here is %d",
			rest[0], userDataVersion)
	}
	if err := cbor.Unmarshal(rest[1:], v); err != nil {
		return fmt.Errorf("its group data is damaged: %w", err)
	}
	return nil
}
