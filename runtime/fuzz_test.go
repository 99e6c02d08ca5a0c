package runtime

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/wasmstreams/wasmstreams/runtime/internal/guard"
)

func validate(wasm []byte) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("wazero panicked: %v", r)
		}
	}()
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithDebugInfoEnabled(false))
	defer runtime.Close(ctx)
	_, err = runtime.CompileModule(ctx, wasm)
	return err
}

func guardOf(wasm []byte) ([]byte, error) {
	parsed, err := guard.Parse(wasm)
	if err != nil {
		return nil, err
	}
	parsed.FunctionNames()
	return parsed.Guard()
}

// hasLongInteger reports whether wasm might declare a size that would exhaust
// unguarded wazero.
func hasLongInteger(wasm []byte) bool {
	run := 0
	return slices.ContainsFunc(wasm, func(b byte) bool {
		run = (run + 1) * int(b>>7)
		return run == 3
	})
}

// withoutCustomSections drops what the guard ignores, from a module that it accepted.
func withoutCustomSections(wasm []byte) []byte {
	out := []byte(wasmHeader)
	for rest := wasm[len(wasmHeader):]; len(rest) > 0; {
		size, n := binary.Uvarint(rest[1:])
		length := 1 + n + int(size)
		if rest[0] != 0 {
			out = append(out, rest[:length]...)
		}
		rest = rest[length:]
	}
	return out
}

// checkGuard asserts that guarding changes no verdict of wazero's.
func checkGuard(t *testing.T, wasm []byte) {
	t.Helper()
	guarded, err := guardOf(wasm)
	if err != nil {
		if errors.Is(err, guard.ErrInvalid) && !hasLongInteger(wasm) && validate(wasm) == nil {
			t.Errorf("the guard calls a valid module invalid: %v\n%x", err, wasm)
		}
		return
	}
	if before, after := validate(withoutCustomSections(wasm)), validate(guarded); (before == nil) != (after == nil) {
		t.Errorf("unguarded: %v\nguarded: %v\n%x", before, after, wasm)
	}
}

func fuzzSeeds() [][]byte {
	var seeds [][]byte
	for _, name := range []string{"calls", "features", "runaway", "wasi", "rustguest/guest"} {
		seeds = append(seeds, withoutCustomSections(fixture(name)))
	}
	return append(seeds, fixture("calls"), maze{rand.New(rand.NewPCG(1, 0)), 1}.wasm())
}

func FuzzGuard(f *testing.F) {
	for _, seed := range fuzzSeeds() {
		f.Add(seed)
	}
	f.Fuzz(checkGuard)
}

func TestGuardOnMutants(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, seed := range fuzzSeeds() {
		for range 1000 {
			mutant := slices.Clone(seed)
			for range 1 + random.IntN(2) {
				at := random.IntN(len(mutant))
				mutant[at] = []byte{byte(random.Uint32()), mutant[at] + 1, mutant[at] - 1}[random.IntN(3)]
			}
			checkGuard(t, mutant)
		}
	}
}

// Each opcode is tried before a loop, with every length of operand. A guard that
// disagreed with wazero on a length would refuse the module or miss the loop.
func TestGuardKnowsEveryOpcode(t *testing.T) {
	opcodes := []string{block + end, loop + end, ifThen + orElse + end, "\x1c\x01\x7f", "\xd0\x70", "\xd0\x6f"}
	for n := range 256 {
		if op := string([]byte{byte(n)}); n > 5 && n != 0x0b && n < 0xfc || n < 2 {
			opcodes = append(opcodes, op)
		}
		opcodes = append(opcodes, "\xfc"+leb(n), "\xfd"+leb(n))
	}
	accepted := 0
	for _, opcode := range opcodes {
		for _, length := range []int{0, 1, 2, 3, 4, 8, 16} {
			wasm := withFunctions(nothingType, i32Locals(1)+unreachable+opcode+strings.Repeat("\x00", length)+loop+end+unreachable).
				and(tableSection, vec("\x70\x00\x00")).and(memorySection, vec(onePageLimit)).and(globalSection, vec(someGlobal)).
				and(elementSection, vec("\x01\x00\x00")).and(dataCountSection, "\x01").and(dataSection, vec("\x01\x00")).wasm()
			// A float can swallow the loop whole.
			if validate(wasm) != nil || opcode == "\x43" && length < 4 || opcode == "\x44" && length < 8 {
				continue
			}
			guarded, err := guardOf(wasm)
			if err == nil {
				err = validate(guarded)
			}
			if err != nil || !strings.Contains(string(guarded), loop+globalGet+"\x01") {
				t.Errorf("opcode %x with %d bytes of operands: %v\n%x", opcode, length, err, guarded)
			}
			accepted++
			break
		}
	}
	// WebAssembly 2.0 has 437 opcodes. Here else and end have no entry, and ref.null has two.
	if accepted != 436 {
		t.Errorf("wazero accepts %d opcodes", accepted)
	}
}
