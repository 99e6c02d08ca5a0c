//go:build ci

package cli

import "testing"

func TestShippedCasesInOtherLanguagesPass(t *testing.T) {
	passCases(t, exampleCases(t, false)...)
}
