package plugin

import "testing"

// Ties behind a repartition are broken by the source position, so without it they would depend on timing.
func TestATransformsResultKeepsItsSourcePosition(t *testing.T) {
	want := Source{Offset: 7, Partition: 2, Known: true}
	transform := transform{in: &Instance{frame: &Frame{Records: []Record{{}, {Source: want}}}}}
	if got := transform.answer(1); got.Source != want || got.Cause != 1 {
		t.Errorf("got the position %+v and the cause %d", got.Source, got.Cause)
	}
}
