package guard

// An emitter writes the guarded code of functions that scan has accepted.
type emitter struct {
	*guard
	out []byte
}

// function returns a guarded body, which is valid until the next call.
func (e *emitter) function(f *function) []byte {
	r := f.body
	e.out = append(e.out[:0], r.data[r.pos:f.code]...)
	r.pos = f.code
	if f.probeEntry {
		e.probe(f.regions[0].cost)
	}
	if f.probeExit {
		// This block takes the place of the function's own label.
		e.block(opBlock, Type{Results: f.typ.Results})
	}

	var in, previous instruction
	depth, loops := 0, 0
	for r.more() {
		previous.op, previous.index = in.op, in.index
		e.decode(&r, &in)
		original := r.data[in.start:r.pos]
		if f.payAsItGoes {
			e.payFor(&in, &previous)
		}
		switch in.op {
		case opBlock, opIf:
			depth++
			e.bytes(original...)
		case opLoop:
			depth++
			loops++
			e.bytes(original...)
			e.probe(f.regions[loops].cost)
		case opEnd:
			depth--
			e.bytes(opEnd)
		case opReturn:
			if f.probeExit {
				e.indexed(opBr, depth)
			} else {
				e.bytes(opReturn)
			}
		case opCall:
			e.indexed(opCall, e.shift(in.index))
		case opRefFunc:
			e.indexed(opGlobalGet, e.referenceGlobals[in.index])
		case opMemoryCopy:
			e.splitByLength(original, &previous, importCopy)
		case opMemoryFill:
			e.splitByLength(original, &previous, importFill)
		case opMemoryInit, opTableInit, opTableCopy, opTableFill:
			e.chargeByLength(original)
		default:
			e.bytes(original...)
		}
	}

	if f.probeExit {
		cost := f.regions[0].cost
		if len(f.regions) > 1 {
			for _, loop := range f.regions[1:] {
				cost += loop.cost
			}
		}
		e.probe(cost)
		e.bytes(opEnd)
	}
	return e.out
}

func (e *emitter) payFor(in, previous *instruction) {
	cost := surcharge(in, previous)
	if in.op == opCall || in.op == opCallIndirect {
		cost = e.nodes[e.callee(in)].cost
	}
	if cost > 0 {
		e.probe(cost)
	}
}

// probe spends fuel, and yields when none is left.
func (e *emitter) probe(cost int64) {
	e.indexed(opGlobalGet, e.fuelGlobal())
	e.constant(int(min(cost, Fuel)))
	e.spend()
}

// spend takes the fuel and a cost from the operand stack.
func (e *emitter) spend() {
	e.bytes(opI32Sub)
	e.indexed(opGlobalSet, e.fuelGlobal())
	e.indexed(opGlobalGet, e.fuelGlobal())
	e.bytes(opI32Const, 0, opI32LtS, opIf, typeEmpty)
	e.callHost(importYield)
	e.indexed(opGlobalSet, e.fuelGlobal())
	e.bytes(opEnd)
}

// splitByLength hands a long memory.copy or memory.fill to the host, since
// nothing can interrupt one instruction.
func (e *emitter) splitByLength(original []byte, previous *instruction, hostImport int) {
	if isShortLength(previous) {
		e.bytes(original...)
		return
	}
	e.keepLength()
	e.indexed(opGlobalGet, e.lengthGlobal())
	e.constant(maxInlineBytes)
	e.bytes(opI32GtU)
	e.block(opIf, bulkType)
	e.callHost(hostImport)
	e.bytes(opElse)
	e.bytes(original...)
	e.bytes(opEnd)
}

// chargeByLength follows an instruction with a probe for its length. That is at
// most the size of a segment or table, or the instruction would have trapped.
func (e *emitter) chargeByLength(original []byte) {
	e.keepLength()
	e.bytes(original...)
	e.indexed(opGlobalGet, e.fuelGlobal())
	e.indexed(opGlobalGet, e.lengthGlobal())
	e.spend()
}

func (e *emitter) keepLength() {
	e.indexed(opGlobalSet, e.lengthGlobal())
	e.indexed(opGlobalGet, e.lengthGlobal())
}

func (e *emitter) callHost(hostImport int) { e.indexed(opCall, len(e.Imports)+hostImport) }
func (e *emitter) bytes(code ...byte)      { e.out = append(e.out, code...) }
func (e *emitter) indexed(op byte, i int)  { e.out = appendUnsigned(append(e.out, op), i) }
func (e *emitter) constant(n int)          { e.out = appendSigned(append(e.out, opI32Const), n) }
func (e *emitter) block(op byte, t Type)   { e.out = appendSigned(append(e.out, op), e.typeOf(t)) }
