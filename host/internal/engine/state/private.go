package state

import (
	"bytes"

	"github.com/wasmstreams/wasmstreams/abi"
)

// The private keys, which hold a plugin's bookkeeping, are those from privateFrom up to privateTo.
var (
	privateFrom = []byte(abi.PrivatePrefix)
	privateTo   = append([]byte(abi.PrivatePrefix[:len(abi.PrivatePrefix)-1]), abi.PrivatePrefix[len(abi.PrivatePrefix)-1]+1)
)

// ScanPublic is a forward Scan that leaves out the private entries, without reading them.
func (s *Store) ScanPublic(from, to []byte, now Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error {
	before, after := Range{From: from, To: privateFrom}, Range{From: privateTo, To: to}
	if to != nil && bytes.Compare(to, privateFrom) < 0 {
		before.To = to
	}
	if bytes.Compare(from, privateTo) > 0 {
		after.From = from
	}
	goesOn := true
	err := s.Scan(before, now, func(key []byte, kind abi.Kind, value []byte) bool {
		goesOn = visit(key, kind, value)
		return goesOn
	})
	if err != nil || !goesOn {
		return err
	}
	return s.Scan(after, now, visit)
}
