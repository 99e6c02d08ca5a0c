package state

import (
	"errors"
	"fmt"
	"testing"
)

// BenchmarkRestore applies a changelog of distinct keys through the default cache.
func BenchmarkRestore(b *testing.B) {
	dir, err := OpenDir(b.TempDir(), "app")
	check(b, err)
	db, err := Open(dir, 10<<20, quiet)
	check(b, err)
	s := openStore(b, db, ID{Name: "s"}, Options{})
	var key []byte
	value := []byte("\xf7W\x01\x02a value of some forty bytes, as totals are")
	for i := 0; b.Loop(); i++ {
		key = fmt.Appendf(key[:0], "\x00customer-%09d", i*7_919_003%1_000_000_000)
		if err := s.Apply(key, value); err != nil {
			b.Fatal(err)
		}
		if i%10_000 == 0 && !s.cache.Trim() {
			check(b, s.BeginCheckpoint())
			s.cache.Trim()
		}
	}
	check(b, errors.Join(db.Close(), dir.Close()))
}
