//go:build ci

package conformance

func init() {
	sdks = append(sdks,
		sdk{"rust", "index out of bounds"},
		sdk{"c", "assertion failed: record->key.len > 99 (./guest.c:"},
		sdk{"assemblyscript", "Index out of range"},
	)
}
