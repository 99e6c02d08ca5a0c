package toolchain

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Patterns stand in for a parser here. What they miss fails when the engine loads the script, with its line.
var (
	pythonTextOrComment = lazyPattern(`(?s)"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*`)
	pythonImport        = lazyPattern(`(?m)(?:^|[:;])[ \t]*(?:from[ \t]+([\pL\pN_]+)[\pL\pN_.]*[ \t]+import\b|import[ \t]+([^\n;]+))`)
	pythonImportByName  = lazyPattern(`(?:import_module|__import__)\(\s*f?["']([\pL\pN_]+)`)
	pythonDefinition    = lazyPattern(`(?m)^(?:(?:async[ \t]+)?def[ \t]+(\w+)|(\w+)[ \t]*(?::[^=\n]*)?=|from[ \t]+\S+[ \t]+import\b[ \t]*(?:\(([^)]*)\)|(.*)))`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// pythonStatements returns source with no comments, strings, continued lines or byte-order mark.
func pythonStatements(source []byte) string {
	source = bytes.ReplaceAll(bytes.TrimPrefix(source, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	return strings.ReplaceAll(string(pythonTextOrComment().ReplaceAll(source, nil)), "\\\n", " ")
}

// pythonImports returns the top-level modules that source imports by a name that is written in it.
func pythonImports(source []byte) (modules []string) {
	for _, match := range pythonImport().FindAllStringSubmatch(pythonStatements(source), -1) {
		for clause := range strings.SplitSeq(match[1]+match[2], ",") {
			if words := strings.FieldsFunc(clause, isNotInName); len(words) > 0 {
				modules = append(modules, words[0])
			}
		}
	}
	for _, match := range pythonImportByName().FindAllSubmatch(source, -1) {
		modules = append(modules, string(match[1]))
	}
	return modules
}

func isNotInName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// pythonRoles returns the roles whose functions source defines, assigns or imports with no indent.
func pythonRoles(source []byte) (roles []abi.Role) {
	defined := map[string]bool{}
	for _, match := range pythonDefinition().FindAllStringSubmatch(pythonStatements(source), -1) {
		for clause := range strings.SplitSeq(strings.Join(match[1:], ""), ",") {
			if words := strings.Fields(clause); len(words) > 0 {
				defined[words[len(words)-1]] = true
			}
		}
	}
	for _, function := range []struct {
		name string
		role abi.Role
	}{
		{"deserialize", abi.RoleDeserializer},
		{"handle_error", abi.RoleHandler},
		{"migrate", abi.RoleMigration},
		{"process", abi.RoleProcessor},
		{"serialize", abi.RoleSerializer},
	} {
		if defined[function.name] {
			roles = append(roles, function.role)
		}
	}
	return roles
}
