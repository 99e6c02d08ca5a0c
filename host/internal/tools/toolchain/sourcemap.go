package toolchain

import (
	"encoding/binary"
	"encoding/json"
	"strings"
)

// lineTable tells which line of the user's own files each place in a bundle came from. Unlike a
// source map it can be searched as it is, which an engine must do even after a trap.
type lineTable struct {
	Files []string `cbor:"files"`
	// Lines has four little-endian words for each stretch of the bundle, in their order: the line and the
	// column at which it starts, an index into Files, and the line there. Lines and columns count from 1.
	Lines []byte `cbor:"lines"`
}

// readSourceMap takes one that esbuild wrote, of version 3.
func readSourceMap(text []byte) (table lineTable, err error) {
	var sourceMap struct {
		Sources  []string
		Mappings string
	}
	if err := json.Unmarshal(text, &sourceMap); err != nil {
		return table, err
	}
	ownFiles := map[int]int{}
	for i, name := range sourceMap.Sources {
		if !inPackage(name) {
			ownFiles[i] = len(table.Files)
			table.Files = append(table.Files, name)
		}
	}
	var source, sourceLine int
	for line, segments := range strings.Split(sourceMap.Mappings, ";") {
		column, last := 0, [2]int{-1}
		for segment := range strings.SplitSeq(segments, ",") {
			steps := readVLQs(segment)
			if len(steps) > 0 {
				column += steps[0]
			}
			if len(steps) < 3 {
				continue
			}
			source, sourceLine = source+steps[1], sourceLine+steps[2]
			if file, own := ownFiles[source]; own && last != [2]int{file, sourceLine} {
				last = [2]int{file, sourceLine}
				for _, word := range []int{line + 1, column + 1, file, sourceLine + 1} {
					table.Lines = binary.LittleEndian.AppendUint32(table.Lines, uint32(word))
				}
			}
		}
	}
	return table, nil
}

// readVLQs reads numbers in base 64, with five bits in each digit and the sign in the lowest.
func readVLQs(text string) (numbers []int) {
	const digits, more = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 32
	var bits, shift int
	for _, letter := range text {
		digit := strings.IndexRune(digits, letter)
		bits |= (digit &^ more) << shift
		shift += 5
		if digit&more == 0 {
			numbers = append(numbers, (bits>>1)*(1-2*(bits&1)))
			bits, shift = 0, 0
		}
	}
	return numbers
}
