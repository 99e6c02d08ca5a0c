package guard

import "fmt"

const (
	typeEmpty     = 0x40
	typeFunc      = 0x60
	typeExternref = 0x6f
	typeFuncref   = 0x70
	typeV128      = 0x7b
	typeI32       = 0x7f
)

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32LtS       = 0x48
	opI32GtU       = 0x4b
	opI32Sub       = 0x6b
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd

	opMemoryInit = opMisc<<8 | 8
	opDataDrop   = opMisc<<8 | 9
	opMemoryCopy = opMisc<<8 | 10
	opMemoryFill = opMisc<<8 | 11
	opTableInit  = opMisc<<8 | 12
	opElemDrop   = opMisc<<8 | 13
	opTableCopy  = opMisc<<8 | 14
	opTableGrow  = opMisc<<8 | 15
	opTableSize  = opMisc<<8 | 16
	opTableFill  = opMisc<<8 | 17
)

// An instruction holds what the guard needs to know of one instruction.
type instruction struct {
	op    int
	start int
	// index is the label, function, type, local or global that it names, the
	// value of an i32.const, or the type of a block (negative if written inline).
	index  int
	labels []int // of a br_table, with the default last
}

// decode reads one instruction. wazero must see the same boundaries between
// instructions, or a loop could hide from the guard, so decode refuses the
// padded opcodes and indices that wazero reads differently.
func (m *Module) decode(r *reader, in *instruction) {
	in.start = r.pos
	in.op = int(r.byte())
	switch op := in.op; op {
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		in.index = m.decodeBlockType(r)
	case opBr, opBrIf, opLocalGet, opLocalSet, opLocalTee, opTableGet, opTableSet:
		in.index = r.index(1<<31-1, "index")
	case opBrTable:
		in.labels = in.labels[:0]
		for range r.length() + 1 {
			in.labels = append(in.labels, r.index(1<<31-1, "label"))
		}
	case opCall, opRefFunc:
		in.index = r.index(len(m.functions), "function")
	case opCallIndirect:
		in.index = r.index(len(m.types), "type")
		r.u32()
	case opSelectTyped:
		if r.byte() != 1 {
			r.malformed("select without exactly one type")
		}
		r.valueType()
	case opGlobalGet, opGlobalSet:
		in.index = r.index(m.globals, "global")
	case opMemorySize, opMemoryGrow:
		decodeMemoryIndex(r)
	case opI32Const:
		in.index = int(int32(r.signed(5)))
	case opI64Const:
		r.signed(10)
	case opF32Const:
		r.skip(4)
	case opF64Const:
		r.skip(8)
	case opRefNull:
		if t := r.byte(); t != typeFuncref && t != typeExternref {
			r.unsupported("typed references or garbage collection")
		}
	case opMisc:
		in.op = decodeMisc(r)
	case opVector:
		decodeVector(r)
	default:
		switch {
		case op >= 0x45 && op <= 0xc4: // numeric
		case op >= 0x28 && op <= 0x3e: // loads and stores
			decodeAddress(r)
		default:
			refuseOpcode(r, op)
		}
	}
}

func refuseOpcode(r *reader, op int) {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		r.unsupported("exception handling")
	case 0x12, 0x13:
		r.unsupported("tail calls")
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb:
		r.unsupported("typed references or garbage collection")
	case 0xfe:
		r.unsupported("threads (atomic instructions)")
	default:
		r.malformed(fmt.Sprintf("unknown opcode %#x", op))
	}
}

func (m *Module) decodeBlockType(r *reader) int {
	if r.more() && r.data[r.pos]&0xc0 == typeEmpty {
		if r.data[r.pos] == typeEmpty {
			return -int(r.byte())
		}
		return -int(r.valueType())
	}
	i := r.signed(5)
	if i < 0 || i >= int64(len(m.types)) {
		r.malformed(fmt.Sprintf("unknown type %d", i))
		return -typeEmpty
	}
	return int(i)
}

func decodeMemoryIndex(r *reader) {
	if r.byte() != 0 {
		r.unsupported("multiple memories")
	}
}

func decodeAddress(r *reader) {
	if alignment := r.u32(); alignment >= 0x40 {
		r.unsupported("multiple memories")
	}
	r.u32()
}

func decodeMisc(r *reader) int {
	op := opMisc<<8 | int(r.byte())
	switch op {
	case opMemoryInit:
		r.u32()
		decodeMemoryIndex(r)
	case opMemoryCopy:
		decodeMemoryIndex(r)
		decodeMemoryIndex(r)
	case opMemoryFill:
		decodeMemoryIndex(r)
	case opTableInit, opTableCopy:
		r.u32()
		r.u32()
	case opDataDrop, opElemDrop, opTableGrow, opTableSize, opTableFill:
		r.u32()
	default:
		if op > opTableFill { // the lower ones are saturating conversions
			r.unsupported("wide arithmetic, or a padded or unknown 0xfc opcode")
		}
	}
	return op
}

func decodeVector(r *reader) {
	switch op := r.byte(); {
	case op <= 0x0b, op == 0x5c, op == 0x5d: // loads and stores
		decodeAddress(r)
	case op <= 0x0d: // v128.const, i8x16.shuffle
		r.skip(16)
	case op >= 0x15 && op <= 0x22: // extract or replace a lane
		r.byte()
	case op >= 0x54 && op <= 0x5b: // load or store a lane
		decodeAddress(r)
		r.byte()
	case op >= 0x80:
		if r.byte() != 1 {
			r.unsupported("relaxed SIMD, or a padded or unknown 0xfd opcode")
		}
	}
}
