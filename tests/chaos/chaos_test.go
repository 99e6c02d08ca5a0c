//go:build ci && linux

// Package chaos runs several instances on three brokers of Apache Kafka, does
// them harm, and checks every result. README.md has the method.
package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var (
	faultsFlag  = flag.Int("faults", 0, "run a campaign of this many faults, in place of the short ones")
	forFlag     = flag.Duration("for", 24*time.Hour, "begin no more faults after this long")
	seedFlag    = flag.Uint64("seed", 0, "chooses the input and the faults; 0 picks one")
	withoutFlag = flag.String("without", "", "leave out the kinds of fault that match this regular expression")
	setFlag     = flag.String("set", "", "settings for the instances, as NAME=VALUE with commas between")
	figuresFlag = flag.String("figures", "", "add the figures to those in this file, and print the sum")
)

func TestMain(m *testing.M) { harness.Main(m) }

func without(pattern string) []fault {
	leftOut := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return pattern != "" && leftOut.MatchString(f.name) })
}

func TestChaos(t *testing.T) {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	harness.Binary(t)
	inSession(t, func(s *session) {
		if *faultsFlag > 0 {
			runCampaign(s, seed)
		} else {
			runShortCampaigns(s, seed)
		}
	})
}

func runCampaign(s *session, seed uint64) {
	began, kinds := time.Now(), without(*withoutFlag)
	c := newCampaign(startCluster(s), seed, kinds, strings.FieldsFunc(*setFlag, func(r rune) bool { return r == ',' })...)
	defer func() {
		figures := c.figures()
		if figures.Took = time.Since(began); s.Failed() {
			figures.Failed = 1
		}
		if *figuresFlag != "" {
			var err error
			if figures, err = figures.addTo(*figuresFlag); err != nil {
				s.Error(err)
			}
		}
		fmt.Print("\n", figures, "\n")
	}()
	c.run(*faultsFlag, *forFlag)
}

// runShortCampaigns tries each guarantee, with the faults that are soon over.
func runShortCampaigns(s *session, seed uint64) {
	cluster, brief := startCluster(s), without("evicted|machine|timeout|disk|^broker")
	run := func(settings ...string) {
		seed++
		c := newCampaign(cluster, seed, brief, settings...)
		c.run(faultsPerWave/2, patience)
	}
	run("processing.guarantee=exactly_once_alpha")
	run(atLeastOnce, "commit.interval.ms=200")
	cluster.downgradeTransactions()
	run()
}
