// Package groupreport tells a command of a group: its members, its lag and its history.
package groupreport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// Description is the coordinator's account of a group, with its lag.
type Description struct {
	ID    string          `json:"id"`
	State groupmeta.State `json:"state"`
	// Foreign names the clients of a group that is not wasmstreams'.
	Foreign    string            `json:"foreign,omitempty"`
	HasOffsets bool              `json:"has_offsets"`
	Members    []DescribedMember `json:"members"`
	Partitions []PartitionLag    `json:"partitions"`
	Lag        int64             `json:"lag"`
}

// DescribedMember is a member with the lag of its partitions.
type DescribedMember struct {
	groupmeta.MemberMetadata
	Lag int64 `json:"lag"`
}

// PartitionLag tells how far the group is in one partition.
type PartitionLag struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Committed is nil when the group has no offset here.
	Committed *int64 `json:"committed"`
	// End is the last stable offset, beyond which no task can read yet.
	End int64 `json:"end"`
	Lag int64 `json:"lag"`
	// Owner is the Name of a member, or empty.
	Owner string `json:"owner,omitempty"`
}

// Describe reports on a group. It gives the lag of inputs, and of whatever else
// the members read.
func Describe(ctx context.Context, cluster *kafka.Cluster, id string, inputs []string) (*Description, error) {
	client, err := cluster.Client("group")
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var g *groupmeta.GroupMetadata
	if err := kafka.RetryBriefly(ctx, func() (err error) {
		if g, err = group.Fetch(ctx, client, id); err != nil {
			return err
		}
		return fetchOffsets(ctx, g, cluster.Admin())
	}); err != nil {
		return nil, err
	}

	d := &Description{ID: id, State: g.State, HasOffsets: g.HasOffsets(), Members: []DescribedMember{}, Partitions: []PartitionLag{}}
	if group.IsForeign(g) {
		d.Foreign = group.ForeignUser(g)
	}
	topics, owners := slices.Clone(inputs), map[topiclog.Partition]int{}
	for i, m := range g.Members {
		d.Members = append(d.Members, DescribedMember{MemberMetadata: m})
		for _, p := range m.Partitions {
			topics, owners[p] = append(topics, p.Topic), i
		}
	}
	bounds, err := cluster.ListBounds(ctx, topiclog.LastStable, topics...)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.SortedFunc(maps.Keys(bounds), topiclog.Partition.Compare) {
		b := bounds[p]
		row := PartitionLag{Topic: p.Topic, Partition: p.Number, End: b.End}
		committed, ok := g.Offsets[p]
		if ok {
			row.Committed = &committed
		}
		row.Lag = max(b.End-max(committed, b.Start), 0)
		if i, ok := owners[p]; ok {
			row.Owner = d.Members[i].Name()
			d.Members[i].Lag += row.Lag
		}
		d.Lag += row.Lag
		d.Partitions = append(d.Partitions, row)
	}
	return d, nil
}

func fetchOffsets(ctx context.Context, g *groupmeta.GroupMetadata, admin *kadm.Client) error {
	fetched, err := admin.FetchOffsets(ctx, g.ID)
	if err = cmp.Or(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("fetching the offsets of group %q: %w", g.ID, err)
	}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.At >= 0 {
			g.Offsets[topiclog.Partition{Topic: o.Topic, Number: o.Partition}] = o.At
		}
	})
	return nil
}

// DescribeStopped is Describe for a command that must not act on a group which has members.
func DescribeStopped(ctx context.Context, cluster *kafka.Cluster, command, app string, inputs []string) (*Description, error) {
	d, err := Describe(ctx, cluster, app, inputs)
	if err != nil || d.State == groupmeta.Empty || d.State == groupmeta.Dead {
		return d, err
	}
	var names []string
	for _, m := range d.Members {
		names = append(names, cmp.Or(m.Endpoint, m.Name()))
	}
	return nil, fmt.Errorf("cannot %s %q: its group is %s, not Empty, with the members %q\n"+
		"  stop every instance first; one that was killed stays a member until its session.timeout.ms has passed", command, app, d.State, names)
}
