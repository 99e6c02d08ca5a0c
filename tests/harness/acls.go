package harness

import (
	"regexp"
	"strings"
	"testing"
)

// ACL allows one operation. Its Name is as the manual has it: INPUT, GLOBAL, OUTPUT, APP or APP-*.
type ACL struct{ Resource, Name, Operation string }

var aclRow = regexp.MustCompile("(?m)^\\| (\\w+) \\| `(\\S+)` \\| ([A-Za-z, ]+) \\|")

// DocumentedACLs reads the manual's table, so that it cannot differ from what is tested.
func DocumentedACLs(t testing.TB) (acls []ACL) {
	t.Helper()
	for _, row := range aclRow.FindAllStringSubmatch(ReadFile(t, Root(), "docs", "security.md"), -1) {
		for operation := range strings.SplitSeq(row[3], ", ") {
			acls = append(acls, ACL{row[1], row[2], operation})
		}
	}
	if len(acls) == 0 {
		t.Fatal("the manual has no table of ACLs")
	}
	return acls
}
