// Generate writes the events of an auction site, for the NEXMark queries: person.jsonl,
// auction.jsonl and bid.jsonl, and the table side.jsonl. The same flags give the same files.
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"
)

var (
	dir    = flag.String("dir", "data", "the folder to write")
	events = flag.Int("events", 30_000, "how many persons, auctions and bids there are in all")
	rate   = flag.Int("rate", 10, "events in each second of event time")
	pause  = flag.Duration("pause", time.Hour, "event time that passes after every thousand events, so that few cover a whole day")
	seed   = flag.Uint64("seed", 1, "another seed gives other events")
)

const (
	burst = 1000
	// maxDelay is how far out of order an event may be, in milliseconds. The queries have it as their grace.
	maxDelay = 4000
	sideRows = 10_000
)

func main() {
	flag.Parse()
	if *rate < 1 || *events < 0 || *pause < 0 {
		log.Fatal("-rate must be 1 or more, and -events and -pause must not be negative")
	}
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() (err error) {
	if err := os.MkdirAll(*dir, 0o755); err != nil {
		return err
	}
	files := map[string]*json.Encoder{}
	for _, name := range []string{"person", "auction", "bid", "side"} {
		file, createErr := os.Create(filepath.Join(*dir, name+".jsonl"))
		if createErr != nil {
			return createErr
		}
		buffer := bufio.NewWriter(file)
		defer func() { err = errors.Join(err, buffer.Flush(), file.Close()) }()
		files[name] = json.NewEncoder(buffer)
		files[name].SetEscapeHTML(false)
	}

	for key := range sideRows {
		if err := files["side"].Encode(map[string]any{"key": key, "value": fmt.Sprint("side-", key)}); err != nil {
			return err
		}
	}
	s := site{random: rand.New(rand.NewPCG(*seed, 0))}
	for first := 0; first < *events; first += burst {
		for _, e := range s.burst(first, min(first+burst, *events)) {
			if err := files[e.kind].Encode(e.value); err != nil {
				return err
			}
		}
	}
	return nil
}

type event struct {
	kind    string
	value   any
	arrival int64
}

// burst returns the events with those numbers, in the order of their arrival. One in ten is delayed.
func (s *site) burst(first, end int) (all []event) {
	start := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	for number := first; number < end; number++ {
		now := start + int64(number)*1000/int64(*rate) + int64(number/burst)*pause.Milliseconds()
		e := event{arrival: now}
		// NEXMark's mix: in fifty events, one person and three auctions.
		switch place := number % 50; {
		case place == 0:
			e.kind, e.value = "person", s.newPerson(now)
		case place <= 3:
			e.kind, e.value = "auction", s.newAuction(now)
		default:
			e.kind, e.value = "bid", s.newBid(now)
		}
		if s.random.IntN(10) == 0 {
			e.arrival += s.random.Int64N(maxDelay + 1)
		}
		all = append(all, e)
	}
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.arrival, b.arrival) })
	return all
}
