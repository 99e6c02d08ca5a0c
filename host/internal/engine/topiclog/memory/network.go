package memory

import (
	"context"
	"errors"
	"math"
	"time"
)

// ErrNoAnswer is how a Network says that a request or its reply was lost.
var ErrNoAnswer = errors.New("the broker did not answer")

// Request says what a call to the broker does, for a Network that treats them apart.
type Request string

// The requests.
const (
	Describe       Request = "describe"
	Produce        Request = "produce"
	CommitOffsets  Request = "commit offsets"
	Fence          Request = "fence"
	EndTransaction Request = "end transaction"
	DeleteRecords  Request = "delete records"
)

// Network lies between one process and the Broker, and decides all that Kafka leaves to chance.
type Network interface {
	// Call has the broker run serve and returns its error. After ErrNoAnswer, serve
	// may have run, may never run, or may still run.
	Call(ctx context.Context, request Request, serve func() error) error
	// Wait returns once ready does, d has passed or ctx has ended. Only the last is an error.
	Wait(ctx context.Context, d time.Duration, ready func() bool) error
	// Lingers says whether a producer keeps the records that it was just given for later.
	Lingers() bool
	// NextBatch is told how many records wait for each partition. It chooses the
	// partition that is written next, and how many of its records go.
	NextBatch(waiting []int) (index, count int)
	// FetchLimit is the most records that the next fetch brings of a partition.
	FetchLimit() int
}

// Direct is a Network that loses nothing, holds nothing back and never waits.
type Direct struct{}

// Call implements Network.
func (Direct) Call(_ context.Context, _ Request, serve func() error) error { return serve() }

// Wait implements Network.
func (Direct) Wait(ctx context.Context, _ time.Duration, _ func() bool) error { return ctx.Err() }

// Lingers implements Network.
func (Direct) Lingers() bool { return false }

// NextBatch implements Network.
func (Direct) NextBatch(waiting []int) (index, count int) { return 0, waiting[0] }

// FetchLimit implements Network.
func (Direct) FetchLimit() int { return math.MaxInt }
