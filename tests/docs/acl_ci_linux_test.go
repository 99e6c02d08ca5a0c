//go:build ci

package docs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// aclsOfTheTable gives what the page's table asks for the page's pipeline, which has no global.
func aclsOfTheTable(t *testing.T) (acls []string) {
	names := map[string]string{"INPUT": "LITERAL orders", "OUTPUT": "LITERAL order-copies", "APP": "LITERAL orders", "APP-*": "PREFIXED orders-"}
	for _, acl := range harness.DocumentedACLs(t) {
		if acl.Name == "GLOBAL" {
			continue
		}
		resource, resourceErr := kmsg.ParseACLResourceType(acl.Resource)
		operation, operationErr := kmsg.ParseACLOperation(acl.Operation)
		harness.Check(t, errors.Join(resourceErr, operationErr))
		acls = append(acls, fmt.Sprintf("User:orders ALLOW %s %s %s", operation, resource, names[acl.Name]))
	}
	slices.Sort(acls)
	return acls
}

// tests/security shows that the table's ACLs are enough, and that each is needed.
func TestTheCommandsGrantTheLeastACLs(t *testing.T) {
	t.Parallel()
	kafka := harness.StartKafka(t, "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS")
	before, after, found := strings.Cut(blocksIn(t, "docs/security.md", "sh")[0].text, "kafka-1:9093")
	if !found {
		t.Fatal("the commands name another broker")
	}
	r := newReader(t)
	r.save("admin.properties", "")
	r.run(`kafka-acls.sh() { "$CLONE/tests/kafka/kafka.sh" tool org.apache.kafka.tools.AclCommand "$@"; }` + "\n" + before + kafka.Address + after).ExpectExit(0)

	want, admin := aclsOfTheTable(t), harness.NewOn(t, kafka.Address).Admin
	all := kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Operations().Allow().AllowHosts().Deny().DenyHosts()
	harness.Eventually(t, func() error {
		results, err := admin.DescribeACLs(t.Context(), all)
		var got []string
		for _, result := range results {
			for _, acl := range result.Described {
				got = append(got, fmt.Sprintf("%s %s %s %s %s %s", acl.Principal, acl.Permission, acl.Operation, acl.Type, acl.Pattern, acl.Name))
			}
		}
		slices.Sort(got)
		if err == nil && (len(got) == 0 || !slices.Equal(got, want)) {
			err = fmt.Errorf("the commands grant %q, and the table has %q", got, want)
		}
		return err
	})
}
