package plugin

import (
	"bytes"
	"errors"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Resume is a processor's request to get a record again, for the next instalment of its results.
type Resume struct {
	// Index is the record's index in the frame.
	Index int
	// Position is the guest's own note of how far it has got with the record. It is nil if there is no request.
	Position []byte
}

// maxPosition limits the size of Resume.Position. It leaves room for two store keys and a little more.
const maxPosition = 2*abi.MaxStoreKeySize + 1024

func (in *Instance) resumeAt(a args) error {
	position, err := a.bytes(0)
	switch {
	case err != nil:
		return err
	case in.scope == nil:
		return errNotProcessing
	case !in.scope.MayResume:
		return errors.New("the record waits in the node's first store, which the node must write; and a global has no instalments")
	case in.Current().Event != abi.EventRecord:
		return errors.New("only a record can be resumed; a timer can set another")
	case len(position) == 0 || bytes.Equal(position, in.frame.Detail):
		return errors.New("the position must not be empty, and must differ from the last")
	case len(position) > maxPosition:
		return limitError("a position of %d bytes is past the limit of %d", len(position), maxPosition)
	}
	if in.resume.Position == nil || in.resume.Index == in.cursor() {
		in.resume = Resume{in.cursor(), bytes.Clone(position)}
	}
	return nil
}
