package letter

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	errNoLetter   = errors.New("it is no dead letter: it has no error headers")
	errDamaged    = errors.New("its error headers are damaged")
	errIncomplete = errors.New("it was sent in parts, and some are missing from the topic")
)

// Stored is a letter in the dead-letter topic.
type Stored struct {
	Letter
	At Place
	// Fault, unless nil, says why the letter could not be read in full.
	Fault error
}

// Place is where a letter lies in the dead-letter topic. A letter in parts has the lowest place of any part.
type Place struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// Compare orders places by partition, and then by offset.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Partition, other.Partition), cmp.Compare(p.Offset, other.Offset))
}

// Reader makes letters of the records of a dead-letter topic. The zero Reader is ready.
type Reader struct{ unfinished []*unfinished }

type unfinished struct {
	Stored
	// about is what the parts of one letter have in common.
	about string
	parts map[string][]byte
}

// Add returns the letter that record is or completes, or else nil.
func (r *Reader) Add(record *kgo.Record) *Stored {
	s, about := parse(record)
	label, isPart := about["part"]
	if !isPart || s.Fault != nil {
		return &s
	}
	common := string(s.about())
	i := slices.IndexFunc(r.unfinished, func(u *unfinished) bool {
		_, has := u.parts[string(label)]
		return u.about == common && !has
	})
	if i < 0 {
		i, r.unfinished = len(r.unfinished), append(r.unfinished, &unfinished{s, common, map[string][]byte{}})
	}
	u := r.unfinished[i]
	u.parts[string(label)] = record.Value
	if s.At.Compare(u.At) < 0 {
		u.At = s.At
	}
	if strconv.Itoa(len(u.parts)) != string(about["parts"]) {
		return nil
	}
	r.unfinished = slices.Delete(r.unfinished, i, i+1)
	u.Fault = u.join(u.parts)
	return &u.Stored
}

// Incomplete returns the letters that still lack parts.
func (r *Reader) Incomplete() (letters []*Stored) {
	for _, u := range r.unfinished {
		u.Fault = errIncomplete
		letters = append(letters, &u.Stored)
	}
	return letters
}

// parse also returns the error headers, by their names after the prefix.
func parse(record *kgo.Record) (s Stored, about map[string][]byte) {
	s.At, s.Key, s.Value = Place{record.Partition, record.Offset}, record.Key, record.Value
	s.Time, s.Timestamp = record.Timestamp.UnixMilli(), record.Timestamp.UnixMilli()
	// The record may have had error headers of its own, as when a pipeline reads another's dead letters.
	first := len(record.Headers) - 1
	for first >= 0 && record.Headers[first].Key != headerPrefix+"exception" {
		first--
	}
	if first < 0 {
		s.Fault = errNoLetter
		return s, nil
	}
	about = map[string][]byte{}
	for i, header := range record.Headers {
		if name, ours := strings.CutPrefix(header.Key, headerPrefix); ours && i >= first {
			about[name] = header.Value
		} else {
			s.Headers = s.Headers.Append(header.Key, header.Value)
		}
	}

	for name, field := range map[string]*string{
		"exception": &s.Exception, "message": &s.Message, "stacktrace": &s.Stacktrace, "topic": &s.Topic, "application": &s.Application,
		"node": &s.Node, "source": &s.Source, "placement": &s.Placement, "entry": &s.Entry, "from": &s.From, "kind": &s.Kind, "target": &s.Target,
	} {
		*field = string(about[name])
	}
	number := func(name string, bits int) int64 {
		n, err := strconv.ParseInt(string(about[name]), 10, bits)
		if err != nil {
			s.Fault = errDamaged
		}
		return n
	}
	s.Partition, s.Offset = int32(number("partition", 32)), number("offset", 64)
	s.Spelling, s.Document = about["spelling"], about["document"]
	if s.Application == "" {
		s.Node = nodeOfStacktrace(s.Stacktrace)
	} else {
		s.Time, s.Timestamp = number("time", 64), number("timestamp", 64)
	}
	if key, moved := about["key"]; moved {
		s.Key = key
	}
	if about["tombstone"] != nil {
		s.Value = nil
	}
	return s, about
}
