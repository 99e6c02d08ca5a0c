package runtime

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
)

// twins returns a function that makes a call on a guarded and an unguarded
// instance, and compares the results, traps and memories.
func twins(t *testing.T, wasm []byte) func(name string, params ...uint64) {
	plain := unguarded(t, wasm, wazero.NewRuntimeConfig())
	guarded := instantiate(t, compile(t, wasm, Limits{}), InstanceConfig{Timeout: ample})
	return func(name string, params ...uint64) {
		t.Helper()
		want, wantErr := plain.ExportedFunction(name).Call(t.Context(), params...)
		got, err := call(guarded, name, params...)
		switch {
		case wantErr != nil && err != nil && strings.Contains(wantErr.Error(), err.Error()):
		case wantErr != nil || err != nil || low32(got) != low32(want[0]):
			t.Fatalf("%s%v: guarded %d, %v; unguarded %d, %v", name, params, got, err, want, wantErr)
		}
		if memory := plain.ExportedMemory("memory"); memory != nil {
			if want, _ := memory.Read(0, memory.Size()); !bytes.Equal(guarded.Memory(), want) {
				t.Fatalf("%s%v: memories differ", name, params)
			}
		}
	}
}

func TestGuardKeepsEveryFeature(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	operands := []uint64{0, 1, 2, 3, 5, 6, 7, 17, 8192, 8193, 300_000, 600_000, 1 << 20, 1<<20 + 1, 1 << 31, 1<<32 - 1}
	pick := func() uint64 { return operands[random.IntN(len(operands))] }
	for _, name := range slices.Sorted(maps.Keys(must(Inspect(fixture("features"))).Exports)) {
		t.Run(name, func(t *testing.T) {
			compare := twins(t, fixture("features"))
			for range 300 {
				compare(name, pick(), pick(), pick())
			}
		})
	}
}

func TestCompilingInParallelGivesTheSameResults(t *testing.T) {
	var results [2]uint64
	for i, limits := range []Limits{{}, {Parallel: true}} {
		guest := instantiate(t, compile(t, fixture("rustguest/guest"), limits), InstanceConfig{Timeout: ample})
		results[i] = low32(must(call(guest, "parse", 1000)))
	}
	if results[0] != results[1] || results[0] == 0 {
		t.Errorf("alone and in parallel: %d", results)
	}
}

func TestGuardKeepsRustsResults(t *testing.T) {
	compare := twins(t, fixture("rustguest/guest"))
	compare("scan", 1000)
	compare("parse", 1000)
}

// A maze writes random control flow. Its functions hash the path that they take
// into their parameter, and give up when a global count of steps runs out.
type maze struct {
	*rand.Rand
	functions int
}

const (
	hashLocal = "\x00"
	nextLocal = "\x01"
)

func (m maze) step() string {
	return globalGet + "\x00" + i32Eqz + ifThen + localGet + hashLocal + ret + end +
		globalGet + "\x00" + i32Const + "\x01" + i32Sub + globalSet + "\x00" +
		localGet + hashLocal + i32Const + "\x1f" + i32Mul + i32Const + leb(m.IntN(64)) + i32Add + localSet + hashLocal
}

func (m maze) choice() string { return localGet + hashLocal + i32Const + leb(2+m.IntN(5)) + i32RemU }

func (m maze) table(labels int) string {
	return brTable + vec(leb(m.IntN(labels)), leb(m.IntN(labels)), leb(m.IntN(labels))) + leb(m.IntN(labels))
}

// code returns statements for a place with this many labels open. dispatch is
// how many were open just inside the innermost loop that stands for goto.
func (m maze) code(labels, dispatch int) (code string) {
	for range 1 + m.IntN(3) {
		code += m.step()
		kinds := 9
		if labels > 6 {
			kinds = 5
		}
		switch m.IntN(kinds) {
		case 0:
			code += m.choice() + brIf + leb(m.IntN(labels))
		case 1:
			code += m.choice() + ifThen + m.choice() + m.table(labels+1) + end
		case 2:
			code += localGet + hashLocal + callFunc + leb(m.IntN(m.functions)) + localSet + hashLocal
		case 3, 4:
			code += m.choice() + ifThen + i32Const + leb(m.IntN(5)) + localSet + nextLocal + br + leb(labels+1-dispatch) + end
		case 5:
			code += m.choice() + ifThen + m.code(labels+1, dispatch) + orElse + m.code(labels+1, dispatch) + end
		case 6:
			code += loop + m.code(labels+1, dispatch) + end
		default:
			blocks := 1 + m.IntN(4)
			code += loop + strings.Repeat(block, blocks) + localGet + nextLocal + m.table(blocks)
			for open := blocks - 1; open >= 0; open-- {
				code += end + m.code(labels+1+open, labels+1)
			}
			code += end
		}
	}
	return code
}

func (m maze) wasm() []byte {
	bodies := make([]string, m.functions)
	for i := range bodies {
		bodies[i] = i32Locals(1) + block + m.code(1, 1) + end + localGet + hashLocal
	}
	steps := "\x7f\x01" + i32Const + leb(4000) + end
	return withFunctions(unaryType, bodies...).and(globalSection, vec(steps)).wasm()
}

func TestGuardKeepsControlFlow(t *testing.T) {
	for seed := range uint64(50) {
		t.Run("", func(t *testing.T) {
			compare := twins(t, maze{rand.New(rand.NewPCG(seed, 0)), 3}.wasm())
			for hash := range uint64(50) {
				compare("run", hash)
			}
		})
	}
}
