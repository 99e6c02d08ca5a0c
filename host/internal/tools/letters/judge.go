package letters

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// judge returns the state of a letter, and the reason if that is Refused.
func (l *Listing) judge(s *letter.Stored) (State, error) {
	input := s.Input()
	asked, wasAsked := l.requests.asked[s.At]
	switch {
	case wasAsked && l.requests.isDone(asked):
		return Replayed, nil
	case wasAsked && l.plan.Source(input.Topic) == nil:
		return Refused, fmt.Errorf("its replay was asked for, but the pipeline no longer reads %s", input.Topic)
	case wasAsked && asked.inputID != l.inputs[input.Topic].ID:
		return Refused, fmt.Errorf("its replay was asked for, but %s was deleted since, so nothing says whether it was done", input.Topic)
	case wasAsked:
		return Waiting, nil
	}
	if err := l.check(s); err != nil {
		return Refused, err
	}
	return New, nil
}

// check says why a letter that nobody has asked for cannot be replayed.
func (l *Listing) check(s *letter.Stored) error {
	switch {
	case s.Fault != nil:
		return s.Fault
	case s.Application != "" && s.Application != l.settings.ApplicationID:
		return fmt.Errorf("it belongs to the application %q", s.Application)
	case s.At.Offset < l.requests.reset[s.At.Partition]:
		return errors.New("the application was reset after it failed, so its input may have been processed again")
	}
	route, err := s.Route(l.plan, l.inputs[s.Input().Topic].Partitions)
	if err != nil {
		return err
	}
	if s.Application == "" {
		return l.completeOld(&s.Letter, route.Source)
	}
	return nil
}

// completeOld works out what a letter of the first release does not say.
func (l *Listing) completeOld(old *letter.Letter, source *plan.Node) error {
	if old.Exception == "process.late" {
		return errors.New("it was late, and does not say how its node got it")
	}
	if !source.Repartition {
		if !l.query.AssumeOwn && l.Topic != l.settings.ApplicationID+"-dead-letters" {
			return errors.New("it names no application, and others may share this topic; if none does, pass --assume-own")
		}
		return nil
	}
	switch {
	case old.Value == nil:
		old.Kind = letter.KindNull
	case !json.Valid(old.Value):
		old.Kind = letter.KindBytes
	case mayBringBytes(source):
		return errors.New("it does not say whether its value was a document or bytes, and a source with no format leads to its repartition")
	default:
		old.Kind = letter.KindDocument
	}
	return nil
}

// mayBringBytes reports whether an input with no value format leads to source.
func mayBringBytes(source *plan.Node) bool {
	if !source.Repartition {
		return source.Value == nil
	}
	return slices.ContainsFunc(source.Senders, func(sender plan.Sender) bool {
		return slices.ContainsFunc(sender.Subtopology.Sources, func(above *plan.Node) bool { return leadsTo(above, sender.Sink) && mayBringBytes(above) })
	})
}

func leadsTo(from, to *plan.Node) bool {
	return from == to || slices.ContainsFunc(from.Children, func(e plan.Edge) bool { return leadsTo(e.To, to) })
}
