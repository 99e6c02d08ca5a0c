//go:build ci

package jq

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// A rule is a piece of a program with holes. <N> takes a number, <S> a string, <A> an array, <O> an
// object, <B> a condition, <P> a path and <V> any value. <V@S> is a value of which the input is a
// string, and <V!> one that calls no function, so that no program recurses for ever.
//
// Numbers are sums of powers of two, or are rounded at once, and `+ 0` does away with a negative
// zero. So floats are exact here, and the results must be jq's to the last digit.
var rules = map[byte][]string{
	'N': split(`<N> + <N>; <N> - <N>; <N> * <N> + 0; <N> / 4 + 0; <N> / 3 + 0 | floor + 0; <N> / <N> | round + 0; <N> % <N>; 0 - <N>; -<N> + 0
		<V> | length + 0; <N> | floor + 0; <N> | ceil + 0; <N> | trunc + 0; <N> | abs + 0; <N> | fabs; <S> | utf8bytelength; <N> | tostring | tonumber
		[<N>, <N>] | add; [<N>, <N>] | min; [<N>] | max; <A> | bsearch(<V>); range(<I>); range(<I>;; <I>); range(<I>;; <I>;; <I>); <N>, <N>
		reduce <N> as $x (first(<N>);; . + <N@N>); <S> | index(<S>); <A> | rindex(<V>); <I> + 10 | gmtime | mktime`),
	'S': split(`<S> + <S>; "a\(<V>)b\(<V>)"; <V> | tostring; <V> | tojson; <V> | type; <S> | ascii_upcase; <S> | ascii_downcase; <S> | ltrimstr(<S>)
		<S> | rtrimstr(<S>); <S> | trimstr(<S>); <S> | trim; <S> | ltrim; <S> | rtrim; <S>[<I>:]; <S>[<I>:<I>]; <S> * <I>; <A> | join(<S>); <A> | @csv
		<A> | @tsv; <V> | @sh; <V> | @html; <V> | @uri; <S> | @uri | @urid; <V> | @base64; <S> | @base64 | @base64d; @json "<\(<V>)>"; <S> | explode | implode
		<S> | sub(<R>;; <S@O>); <S> | gsub(<R>;; <S@O>); <S> | gsub(<R>;; "<\(.x)>";; "i"); <S> | scan(<R>); <S> | splits(<R>); <O> | keys[]; <S>, <S>; <I> | todate`),
	'A': split(`[<V>]; [<V>, <V>, <V>]; [<N>, <N>]; [<S>, <S>]; <A> + <A>; <A> - <A>; <A>[<I>:]; <A>[:<N>]; <A> | map(<V@V>); <A> | map(select(<B@V>)); <A> | sort
		<A> | sort_by(<V@V>); <A> | group_by(<V@V>); <A> | unique; <A> | unique_by(<V@V>); <A> | reverse; <A> | flatten; <A> | flatten(<I>); <O> | keys
		<O> | keys_unsorted; <O> | to_entries; <S> | split(<S>); <S> / <S>; <S> | split(<R>;; null); <S> | explode; <A> | indices(<V>); <S> | indices(<S>)
		[<V> | paths]; [<V> | paths(<B@V>)]; [<V> | tostream]; [<V> | ..]; [<A>, <A>] | transpose; [<A>[:2], <A>[:2]] | [combinations]; [path(<P>)]
		<A> | del(<P@A>); <A> | <P@A> = <V@A>; <A> | <P@A> |= <V@V>; <A> | map_values(<V@V>); [limit(<I>;; <V>)]; [foreach <V> as $x (first(<V>);; <V@V>;; <V@V>)]
		[<V> as [$x, $y] ?// {a: $x} ?// $y | <V>]; <S> | [match(<R>;; "g")]`),
	'O': split(`{a: <V>}; {b: <V>, a: <V>}; {(<S>): <V>}; {a: <N>, "b c": <S>, (<S>): <V>}; {$x, n, "s"}; <O> + <O>; <O> * <O>; <O> | with_entries(.value |= <V@V>)
		<O> | with_entries(select(<B@O>)); <O> | with_entries(.key += <S@O>); <O> | map_values(<V@V>); <O> | del(<P@O>); <O> | del(<P@O>, <P@O>); <O> | pick(<P@O>)
		<O> | <P@O> = <V@O>; <O> | <P@O> |= <V@V>; <O> | <P@O> += <V@O>; <O> | <P@O> -= <N@O>; <O> | <P@O> //= <V@O>; <O> | <P@O> %= <N@O>; <O> | <P@O> |= empty
		<O> | setpath(path(<P@O>);; <V@O>); <O> | delpaths([paths] | .[<I>:]); <A> | INDEX(<V@V>); <S> | capture(<R>); <O> | to_entries | from_entries
		reduce <A>[] as $x ({};; .[$x | tostring] += <N@O>); $in | <P@R> = <V@R>; $in | <P@R> |= <V@V>; $in | del(<P@R>)`),
	'B': split(`<V> == <V>; <V> != <V>; <V> < <V>; <V> >= <V>; <N> > <N>; <N> <= <N>; <S> < <S>; <A> < <A>; <O> < <O>; <B> and <B>; <B> or <B>; <V> | not
		<O> | has(<S>); <A> | has(<N>); <S> | in(<O>); <A> | contains(<A>); <S> | contains(<S>); <O> | contains(<O>); <S> | inside(<S>); <S> | startswith(<S>)
		<S> | endswith(<S>); <S> | test(<R>); <A> | any; <A> | all(<B@V>); any(<V>;; <B@V>); all(<V>;; <B@V>); isempty(<V>); <V> | IN(<V>, <V>); IN(<V>;; <V>); <B>, <B>`),
	'P': split(`<P> | <P@V>; <P> | <P@V>?; <P>, <P>; <P> // <P>; <P> | select(<B@V>); if <B> then <P> else <P> end; first(<P>); limit(<I>;; <P>); skip(<I>;; <P>)
		<P>?; <P>[<I>]?; <P>[<S>]?; <P>[]?; <P>[<I>:<I>]; <V> as $x | <P>; getpath(["o", "a"]); .. | numbers; .. | select(<B@V>); recurse(.[]?;; <B@V>); <P> | values`),
	'V': split(`<N>; <N>; <S>; <S>; <A>; <A>; <O>; <O>; <B>; <P>; <V>, <V>; <V> | <V@V>; <N> | <V@N>; <S> | <V@S>; <A> | <V@A>; <O> | <V@O>; <A>[]; <O>[]; <A>[<N>]
		<O>[<S>]; <V>[<V>]?; <V>[]?; <V>.a?; <V> // <V>; <V> + <V>; <V> - <V>; if <B> then <V> else <V> end; if <B> then <V> elif <B> then <V> end; select(<B>)
		<V>?; try <V> catch <V@V>; try error(<V>) catch .; <V> as $x | <V>; <A> as [$x, $y] | <V>; <O> as {a: $x, $y} | <V>; <O> as {(<S@O>): [$y]} | <V>
		reduce <V> as $x (first(<V>);; <V@V>); foreach <V> as $y (first(<V>);; <V@V>); first(<V>); last(<V>); nth(<I>;; <V>); limit(<I>;; <V>); skip(<I>;; <V>); add(<V>)
		label $out | <V> | if <B@V> then break $out end; def f: <V!>;; <V>; def g(p): <V!> | p;; <V>; def g($x): [$x, x, <V!>];; <V>; <A> | first; <A> | last
		<A> | add; <A> | min; <A> | max_by(<V@V>); <A> | min_by(<V@V>); <V> | walk(<V@V> | scalars); <V> | tojson | fromjson; fromstream(<V> | tostream)
		<V> | getpath(path(<P@V>)); <V> | scalars; <V> | iterables; <V> | strings; <S> | try tonumber catch 0; <V> | until(type != "array";; first); g(<V>)`),
}

// leaves have no holes. R is a regular expression, and I a small integer.
var leaves = map[byte][]string{
	'N': split(`0; 1; 2; 3; -1; 7; 0.5; 1.50; -2.25; 1e1; $in.n; $in.m; $in.a[0]`),
	'S': split(`""; "a"; "b"; "ab"; "a,B a"; " é😀 "; "12"; "\"\t<'"; $in.s; $in.t`),
	'A': split(`[]; [1,2]; ["b","a"]; [[1],[2,[3]]]; [null,false,1]; $in.a; $in.l; $in.r`),
	'O': split(`{}; {a:1}; {b:"x",a:{a:2}}; $in; $in.o; $in.r[0]`),
	'B': split(`true; false; null; $in.b; $in.n > 1; . == $x`),
	'P': split(`.; .a?; .b?; .[]?; .[0]?; .a; .[1]; ..; empty`),
	'V': split(`.; .; null; $x; $y; $in.v; $in.o.a; $in.nothing; 1; "a"; empty; f`),
	'R': split(`"a"; "[a-c]+"; "(?<x>[a-z])(b)?"; "\\s"; ", ?"; "^."; ".$"; "(?<x>é|😀)"; "\\d+|B"`),
	'I': split(`0; 1; 1; 2; 3; -1; -2`),
}

// dotLeaves are the further leaves of a type, for each type that the input may have. R is the record.
var dotLeaves = map[string][]string{
	"N@N": {"."}, "S@S": {"."}, "A@A": {"."}, "O@O": {"."}, "O@R": {".", ".o"},
	"N@R": {".n", ".m"}, "S@R": {".s", ".t"}, "A@R": {".a", ".l", ".r"}, "B@R": {".b"}, "V@R": {".v", ".o.b", ".r[].a"},
	"P@R": {".n", ".s", ".o.a", ".o[]", ".a[]", ".a[0,2]", ".a[-1]", ".a[1:]", ".r[].a", ".x.y", ".x[1]", ".v"},
	"P@O": {".a", ".b", ".[]", ".c.d", ".a.a"}, "P@A": {".[0]", ".[-1]", ".[]", ".[1:]", ".[0,2]", ".[3]"},
	"V@O": {".a", ".value", ".x"}, "V@A": {".[0]", ".[]"}, "B@V": {".", `type == "number"`, ". > 1"},
}

// split cuts a list at each newline and "; ". Two semicolons stand for one that belongs to a rule.
func split(list string) []string {
	pieces := regexp.MustCompile(`; |\n\s*`).Split(strings.ReplaceAll(list, ";;", "\x00"), -1)
	for i := range pieces {
		pieces[i] = strings.ReplaceAll(pieces[i], "\x00", ";")
	}
	return pieces
}

var hole = regexp.MustCompile(`<([A-Z])(@[A-Z]|!)?>`)

// leafEnd marks where each leaf ends, inside its parentheses.
const leafEnd = "\x01"

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// program has a leafEnd after each leaf.
func (g generator) program() string {
	return `. as $in | .n as $x | .s as $y | def f: [.]; def g(p): p, .; limit(100; ` + g.term('V', 'R', 2+g.IntN(4), true) + ")"
}

func (g generator) term(kind, dot byte, depth int, mayCall bool) string {
	// Now and then the type is wrong, so that errors are compared too.
	if strings.ContainsRune("NSAOB", rune(kind)) && g.IntN(40) == 0 {
		return "($in | " + g.pick("null", "true", "1", "[]", "{}", "empty") + leafEnd + ")"
	}
	if depth == 0 || rules[kind] == nil || g.IntN(8) == 0 {
		leaf := g.pick(leaves[kind]...)
		if own := dotLeaves[string([]byte{kind, '@', dot})]; own != nil && g.IntN(3) > 0 {
			leaf = g.pick(own...)
		}
		if leaf == "f" && !mayCall {
			leaf = "."
		}
		return "(" + leaf + leafEnd + ")"
	}
	rule := g.pick(rules[kind]...)
	if strings.HasPrefix(rule, "g(") && !mayCall {
		rule = "<V>"
	}
	return "(" + hole.ReplaceAllStringFunc(rule, func(found string) string {
		if found[2] == '@' {
			return g.term(found[1], found[3], depth-1, mayCall)
		}
		return g.term(found[1], dot, depth-1, mayCall && found[2] != '!')
	}) + ")"
}

func (g generator) input() string {
	return g.fill(`{"n":#N,"s":#S,"a":[#N,#N,#N],"m":#N,"t":#S,"b":#B,"l":[#V,#S,#V],"o":{"b":#V,"a":#V},"r":[{"a":#N,"b":#S},{"b":#S,"a":#V}],"v":#V}`)
}

func (g generator) fill(text string) string {
	return regexp.MustCompile(`#[A-Z]`).ReplaceAllStringFunc(text, func(found string) string {
		return g.fill(g.pick(map[string][]string{
			"#N": {"0", "1", "2", "3", "-4", "10", "0.25", "2.50", "-1.5", "3.0"},
			"#S": {`""`, `"a"`, `"b"`, `"abc ab"`, `"é,😀"`, `"7"`, `"A\nb"`},
			"#B": {"true", "false", "null"},
			"#V": {"#N", "#S", "#B", "[]", "{}", "[#N,#V]", `{"a":#V}`},
		}[found]...))
	})
}
