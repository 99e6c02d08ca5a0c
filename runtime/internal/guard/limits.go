package guard

// These caps bound what wazero allocates to decode, compile and instantiate a
// module. docs/sandbox.md lists them.
const (
	maxTypes        = 10_000
	maxArity        = 128 // parameters, or results, of one type
	maxImports      = 1_000
	maxExports      = 10_000
	maxFunctions    = 200_000
	maxGlobals      = 10_000 // and as many functions named by ref.func
	maxTables       = 16
	maxTableEntries = 1 << 20 // shared equally among the tables
	maxSegments     = 200_000
	maxFunctionSize = 2 << 20
	maxLocals       = 50_000
	maxModuleLocals = 5_000_000
	maxComplexity   = 4_000_000     // of one function; see shape.complexity
	maxBranching    = 1_000_000_000 // of all functions; see shape.branching
)

// A shape counts what makes a function costly to compile, beyond its size.
type shape struct {
	instructions int64
	checked      int64 // instructions that may trap, each of which becomes many
	blocks       int64
	labels       int64 // in branch tables
	calls        int64
}

func (s *shape) add(in *instruction) {
	s.instructions++
	switch op := in.op; op {
	case opBlock, opIf, opBr, opBrIf, opReturn:
		s.blocks++
	case opLoop, opMemoryCopy, opMemoryFill, opMemoryInit, opTableInit, opTableCopy, opTableFill:
		s.blocks += wrappedLoopLabels // the guard and wazero turn the others into about as many
	case opBrTable:
		s.labels += int64(len(in.labels))
	case opCall, opCallIndirect, opMemoryGrow, opTableGrow:
		s.calls++
		s.checked++
	default:
		access := op >= opTableGet && op < opMemorySize
		division := op >= 0x6d && op <= 0x70 || op >= 0x7f && op <= 0x82
		truncation := op >= 0xa8 && op <= 0xb1
		if access || division || truncation || op >= opMisc {
			s.checked++
		}
	}
}

// complexity estimates the memory that compiling takes, in units of some 100
// bytes. Each edge may carry every local, each call reloads every global, and
// either may pass as many values as the widest type has.
func (s *shape) complexity(locals, globals, widest int) int64 {
	return 4*s.instructions + 32*s.checked + (s.blocks+s.labels)*int64(locals+widest) + s.calls*int64(globals+widest)
}

// branching estimates the part of compile time that grows with the square of a
// function's size, in units of some 10 ns.
func (s *shape) branching() int64 {
	n := s.blocks + s.labels/2 + s.calls/4
	return n * n
}

func saturate(n int64) int { return int(min(n, 1<<31-1)) }
