//go:build ci

package time

import "testing"

func TestShippedCasesInOtherLanguagesPass(t *testing.T) {
	passCases(t, exampleCases(t, false)...)
}
