package runtime

import (
	"reflect"
	"strings"
	"testing"
)

func TestCompileRefuses(t *testing.T) {
	importing := func(module, name, what string) []byte {
		return sections{typeSection: vec(nothingType), importSection: vec(sized(module) + sized(name) + what)}.wasm()
	}
	exporting := func(name, what string) []byte { return withCode("").and(exportSection, vec(sized(name)+what)).wasm() }
	withSection := func(id byte, contents string) []byte { return withCode("").and(id, contents).wasm() }
	code := func(code string) []byte { return withCode(code).wasm() }
	const billions = "\xff\xff\xff\xff\x0f"

	cases := map[string]struct {
		wasm        []byte
		cause, cure string
	}{
		"empty file":      {nil, "not WebAssembly", ".wasm file"},
		"native program":  {[]byte("\x7fELF\x02\x01\x01\x00\x00"), "not WebAssembly", ".wasm file"},
		"text form":       {[]byte(";; a comment\n(module)"), "text form", "wat2wasm"},
		"component":       {[]byte("\x00asm\x0d\x00\x01\x00"), "component", "wasip1"},
		"cut short":       {fixture("calls")[:60], "unexpected end", "copy it again"},
		"wrong types":     {code(i32Add), "invalid WebAssembly", "rebuild"},
		"too large":       {make([]byte, 4<<20+1), "module size limit of 4.0 MiB", "raise the limit"},
		"command":         {exporting("_start", "\x00\x00"), "command", "-buildmode=c-shared"},
		"odd _initialize": {withFunctions(unaryType, noLocals+unreachable).and(exportSection, vec(sized("_initialize")+"\x00\x00")).wasm(), "(i32) -> i32", "() -> ()"},
		"initial memory":  {withSection(memorySection, vec("\x00\x11")), "memory limit of 1.0 MiB", "raise the limit"},

		"unknown import":  {importing("test", "absent", "\x00\x00"), `unknown import "test.absent"`, "newer host"},
		"JavaScript":      {importing("gojs", "debug", "\x00\x00"), "unknown import", "GOOS=wasip1"},
		"guard's import":  {importing("wasmstreams:guard", "yield", "\x00\x00"), "unknown import", "spelling"},
		"wrong signature": {importing("test", "host", "\x00\x00"), "wrong signature () -> ()", "declare it as (i32) -> i32"},
		"imported table":  {importing("env", "t", "\x01\x70\x00\x00"), `imports the table "env.t"`, "its own"},
		"imported memory": {importing("env", "m", "\x02\x00\x01"), `imports the memory "env.m"`, "--import-memory"},
		"imported global": {importing("env", "g", "\x03\x7f\x00"), `imports the global "env.g"`, "its own"},
		"exported import": {withSection(importSection, vec(sized("test")+sized("host")+"\x00\x00")), "function that it imports", "wrap"},

		// Each of these indices would be valid once the guard has appended its own.
		"guard's global in code":   {code(i32Const + "\x01" + globalSet + "\x00"), "unknown global 0", "rebuild"},
		"guard's global exported":  {exporting("fuel", "\x03\x00"), "unknown global 0", "rebuild"},
		"guard's global in a data": {withSection(dataSection, vec("\x00"+globalGet+"\x00"+end+"\x00")), "unknown global 0", "rebuild"},
		"guard's function":         {code(callFunc + "\x01"), "unknown function 1", "rebuild"},
		"guard's type":             {code("\x02\x01" + unreachable + end + drop), "unknown type 1", "rebuild"},
		"guard's label":            {code(callFunc + "\x00" + br + "\x01"), "unknown label", "rebuild"},
		"undeclared reference":     {withFunctions(nothingType, noLocals+refFunc+"\x01"+drop, noLocals).wasm(), "undeclared function", "rebuild"},

		"tail calls":        {code("\x12\x00"), "tail calls", "without that feature"},
		"exceptions":        {withSection(tagSection, vec("\x00\x00")), "exception handling", "without that feature"},
		"atomics":           {code("\xfe\x03\x00"), "threads", "without that feature"},
		"shared memory":     {withSection(memorySection, vec("\x03\x01\x01")), "threads", "without that feature"},
		"64-bit memory":     {withSection(memorySection, vec("\x04\x01")), "64-bit memory", "without that feature"},
		"two memories":      {withSection(memorySection, vec(onePageLimit, onePageLimit)), "multiple memories", "without that feature"},
		"structs":           {withSection(typeSection, vec("\x5f\x00")), "garbage collection", "without that feature"},
		"relaxed SIMD":      {code("\xfd\x80\x02"), "relaxed SIMD", "without that feature"},
		"a loop that hides": {code("\xfd\x80" + endlessLoop), "padded or unknown", "without that feature"},

		"millions of locals":   {withFunctions(nothingType, i32Locals(20_000_000)).wasm(), "20000000 locals", "allows 50000"},
		"locals spread out":    {withFunctions(nothingType, times(400, i32Locals(50_000))...).wasm(), "locals in all", "allows 5000000"},
		"huge function":        {code(strings.Repeat("\x01", 2<<20)), "bytes in one function", "split it"},
		"locals times blocks":  {withFunctions(nothingType, i32Locals(50_000)+strings.Repeat(block+end, 1000)).wasm(), "complexity", "optimisation"},
		"globals times calls":  {withCode(strings.Repeat(callFunc+"\x00", 10_000)).and(globalSection, vec(times(10_000, someGlobal)...)).wasm(), "complexity", "optimisation"},
		"deep nesting":         {code(strings.Repeat(block, 60_000) + strings.Repeat(end, 60_000)), "units of branching", "allows"},
		"branches spread out":  {withFunctions(nothingType, times(20, noLocals+strings.Repeat(block+end, 10_000))...).wasm(), "units of branching", "split it"},
		"many loads":           {code(i32Const + "\x00" + strings.Repeat("\x28\x02\x00", 500_000) + drop), "complexity", "split it"},
		"huge table":           {withSection(tableSection, vec("\x70\x00"+leb(100_000_000))), "entries in one table", "allows 1048576"},
		"many tables":          {withSection(tableSection, vec(times(17, "\x70\x00\x00")...)), "17 tables", "allows 16"},
		"many results":         {withSection(typeSection, vec("\x60\x00"+vec(times(129, "\x7f")...))), "129 results", "allows 128"},
		"billions of types":    {withSection(typeSection, billions), "unexpected end", "rebuild"},
		"billions of elements": {withSection(elementSection, vec("\x01\x00"+billions)), "unexpected end", "rebuild"},
		"billions of bytes":    {withSection(dataSection, vec("\x01"+billions)), "unexpected end", "rebuild"},
		"billions of labels":   {code(brTable + billions), "unexpected end", "rebuild"},
	}
	engine := must(NewEngine(Config{Funcs: []HostFunc{testHost(succeed)}}))
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := engine.Compile(c.wasm, Limits{MemoryBytes: 1 << 20, ModuleBytes: 4 << 20})
			if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), c.cure) {
				t.Errorf("got %v, want the cause %q and the cure %q", err, c.cause, c.cure)
			}
		})
	}
}

func TestDamagedNamesAreIgnored(t *testing.T) {
	wasm := withCode(unreachable).and(0, sized("name")+"\x01"+sized("\xff\xff\xff\xff\x0f")).wasm()
	_, err := call(instantiate(t, compile(t, wasm, Limits{}), InstanceConfig{}), "run")
	if stack := wantFault(t, err, Trap, "unreachable").Stack; !reflect.DeepEqual(stack, []string{"func[0]"}) {
		t.Errorf("stack %q", stack)
	}
}

func TestInspect(t *testing.T) {
	unary := Signature{Params: []ValueType{I32}, Results: []ValueType{I32}}
	want := Interface{
		Exports:       map[string]Signature{"echo": unary, "grow": unary, "peek": unary, "ask_host": unary, "call_host": {Params: []ValueType{I32}}},
		Imports:       []Import{{"test", "host", unary}},
		ExportsMemory: true,
	}
	if got, err := Inspect(fixture("calls")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if got := (Signature{[]ValueType{I64, F32}, []ValueType{F64, I32}}).String(); got != "(i64, f32) -> (f64, i32)" {
		t.Errorf("signature %s", got)
	}
}
