package guard

// An emitter writes the guarded code of functions that scan has accepted.
type emitter struct {
	*guard
	out []byte
	// depths holds, for each open label of the original, its depth in the output.
	depths []int
	jumps  dispatch
	credit int64
}

// function returns a guarded body, which is valid until the next call.
func (e *emitter) function(f *function) []byte {
	r := f.body
	e.out, e.depths = append(e.out[:0], r.data[r.pos:f.code]...), append(e.depths[:0], 0)
	r.pos = f.code
	if f.entryCost > 0 {
		e.probe(f.entryCost)
	}
	if f.exitCost > 0 {
		// This block takes the place of the function's own label.
		e.block(opBlock, Type{Results: f.typ.Results})
	}

	var in, previous, earlier instruction
	loops := f.regions[1:]
	for r.more() {
		earlier.op, earlier.index = previous.op, previous.index
		previous.op, previous.index = in.op, in.index
		e.decode(&r, &in)
		original := r.data[in.start:r.pos]
		if f.payAsItGoes {
			e.payFor(&in, &previous)
		}
		switch in.op {
		case opBlock, opIf:
			e.enter(1)
			e.bytes(original...)
		case opLoop:
			e.loop(&in, original, loops[0].cost)
			loops = loops[1:]
			if e.jumps.open <= 0 {
				e.jumps = e.findDispatch(r, &in, e.depth())
			}
		case opEnd:
			e.end()
		case opBr:
			e.indexed(opBr, e.label(e.jumps.shortcut(e.depth()-in.index, &earlier, &previous)))
		case opBrIf:
			e.indexed(opBrIf, e.label(e.depth()-in.index))
		case opBrTable:
			e.indexed(opBrTable, len(in.labels)-1)
			for _, label := range in.labels {
				e.out = appendUnsigned(e.out, e.label(e.depth()-label))
			}
		case opReturn:
			if f.exitCost > 0 {
				e.indexed(opBr, e.label(0))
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
		case opMemoryGrow, opTableGrow: // slow, and the host grants fuel by the size of memory
			e.bytes(original...)
			e.yield()
		default:
			e.bytes(original...)
		}
	}

	if f.exitCost > 0 {
		e.probe(f.exitCost)
		e.bytes(opEnd)
	}
	return e.out
}

// depth is that of the innermost open label in the original.
func (e *emitter) depth() int { return len(e.depths) - 1 }

// enter opens one label of the original, which takes this many in the output.
func (e *emitter) enter(labels int) { e.depths = append(e.depths, e.depths[e.depth()]+labels) }

// label gives a branch's operand for the label at that depth in the original.
func (e *emitter) label(depth int) int { return e.depths[e.depth()] - e.depths[depth] }

const wrappedLoopLabels = 4

// loop opens a loop with a probe at its head. A call inside a loop makes wazero
// spill registers on every pass, even if it is never made, so the call goes
// outside:
//
//	block $done
//	  loop $again
//	    block $spent
//	      loop
//	        (spend fuel) br_if $spent
//	        ...
//	      end
//	      br $done
//	    end
//	    (yield) br $again
//	  end
//	  unreachable
//	end
func (e *emitter) loop(in *instruction, original []byte, cost int64) {
	if in.index >= 0 { // it may have parameters, which would have to go round too
		e.enter(1)
		e.bytes(original...)
		e.probe(cost)
		return
	}
	e.enter(wrappedLoopLabels)
	e.bytes(opBlock, original[1], opLoop, typeEmpty, opBlock, typeEmpty)
	e.bytes(original...)
	e.spend(cost)
	e.bytes(opBrIf, 1)
}

func (e *emitter) end() {
	if e.depth() > 0 && e.label(e.depth()-1) == wrappedLoopLabels {
		e.bytes(opEnd, opBr, 2, opEnd)
		e.yield()
		e.bytes(opBr, 0, opEnd, opUnreachable)
	}
	e.bytes(opEnd)
	e.depths = e.depths[:e.depth()]
	e.jumps.ended(e.depth())
}

// payFor emits a probe that charges fuel in advance, if the credit from the last such probe does not cover this
// instruction. The credit is reset wherever a branch can arrive, since the branch may have bypassed that probe.
func (e *emitter) payFor(in, previous *instruction) {
	cost := surcharge(in, previous)
	switch in.op {
	case opCall, opCallIndirect:
		cost = e.nodes[e.callee(in)].cost
	case opLoop, opElse, opEnd:
		e.credit = 0
	}
	if cost > e.credit {
		e.probe(maxPrepaid)
		e.credit = maxPrepaid
	}
	e.credit -= cost
}

// probe emits code that spends fuel, and yields when none is left.
func (e *emitter) probe(cost int64) {
	e.spend(cost)
	e.yieldIf()
}

// spend emits code that subtracts cost from the fuel, and leaves on the operand stack whether the fuel has run out. It
// charges no more than the host always grants, so that a loop gets past its probe after yielding.
func (e *emitter) spend(cost int64) {
	e.indexed(opGlobalGet, e.fuelGlobal())
	e.constant(int(min(cost, Fuel)))
	e.subtract()
}

// subtract is spend for a fuel and a cost that are on the operand stack.
func (e *emitter) subtract() {
	e.bytes(opI32Sub)
	e.indexed(opGlobalSet, e.fuelGlobal())
	e.indexed(opGlobalGet, e.fuelGlobal())
	e.bytes(opI32Const, 0, opI32LtS)
}

func (e *emitter) yieldIf() {
	e.bytes(opIf, typeEmpty)
	e.yield()
	e.bytes(opEnd)
}

func (e *emitter) yield() {
	e.callHost(importYield)
	e.indexed(opGlobalSet, e.fuelGlobal())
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

// chargeByLength emits an instruction, and then a probe that charges for its length operand. The length is at most the
// size of a segment or table, or else the instruction would have trapped.
func (e *emitter) chargeByLength(original []byte) {
	e.keepLength()
	e.bytes(original...)
	e.indexed(opGlobalGet, e.fuelGlobal())
	e.indexed(opGlobalGet, e.lengthGlobal())
	e.subtract()
	e.yieldIf()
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
