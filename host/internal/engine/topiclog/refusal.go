package topiclog

// Refusal is the error for a batch that a broker rejected because of its contents. The broker does not say which record
// is at fault.
type Refusal struct {
	Topic  string
	Reason Reason
	Err    error
}

// Reason is why a batch was refused.
type Reason uint8

const (
	// TooLarge means that the batch is too large, though each of its records may be small enough.
	TooLarge Reason = iota
	// BadTimestamp means that a timestamp is too far from the present.
	BadTimestamp
	// Invalid means a null key in a compacted topic, or anything that a managed service's rules forbid.
	Invalid
)

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }
