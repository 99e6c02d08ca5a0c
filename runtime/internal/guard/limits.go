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
	maxNesting      = 50_000

	// maxComplexity bounds the values that wazero tracks for one function, which
	// can grow with the square of its size. See shape.complexity.
	maxComplexity = 8_000_000
)
