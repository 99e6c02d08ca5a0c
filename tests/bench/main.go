// Command bench runs wasmstreams beside Kafka Streams, Flink SQL and Quix Streams on Apache Kafka,
// and writes the results as Markdown. README.md says how to run it, and page.md.tmpl has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	quickScale = 0.005
	// rowLimit keeps a row that hangs from stopping the run.
	rowLimit = 25 * time.Minute
)

// conditions are the options that all rows of a run must share.
type conditions struct {
	// Scale is the share of the full input that each row gets.
	Scale    float64
	Rounds   int
	Threads  int
	Settings []string `json:",omitempty"`
}

type options struct {
	conditions
	only              *regexp.Regexp
	again, publish    bool
	soak              time.Duration
	dir, profiles     string
	brokers, prebuilt string
}

// isQuick says that the run only checks the rows, so that nothing needs to be warm or repeated.
func (o options) isQuick() bool { return o.Scale <= quickScale }

func parseFlags() (o options) {
	flag.Float64Var(&o.Scale, "scale", 1, "the share of the full input that each row gets")
	flag.IntVar(&o.Rounds, "rounds", 1, "timed runs of each contender in a row")
	flag.IntVar(&o.Threads, "threads", min(runtime.NumCPU(), partitions), "threads of each contender in the rows on throughput")
	flag.Func("set", "a further setting for wasmstreams, as NAME=VALUE", func(s string) error { o.Settings = append(o.Settings, s); return nil })
	flag.BoolVar(&o.again, "again", false, "measure rows even if the results have them")
	flag.BoolVar(&o.publish, "publish", false, "write the results into docs/performance.md and the README")
	flag.DurationVar(&o.soak, "soak", 0, "add a soak of this length, such as 15m")
	flag.StringVar(&o.dir, "dir", "", "the folder for results, logs and working files (default: one for each scale, among the temporary files)")
	flag.StringVar(&o.profiles, "profile", "", "run only wasmstreams' side of the throughput and NEXMark rows, and write CPU profiles to this folder")
	flag.StringVar(&o.brokers, "brokers", "", "use this running broker, and keep the inputs on it")
	flag.StringVar(&o.prebuilt, "binary", "", "measure this wasmstreams, and build none")
	only := flag.String("only", "", "run only the rows that match, as in 'throughput/join' or 'nexmark/q5$'")
	quick := flag.Bool("quick", false, "run every row on a tiny input, as a check")
	flag.Parse()
	if *quick {
		o.Scale = quickScale
	}
	var err error
	if o.only, err = regexp.Compile(*only); err != nil {
		log.Fatal("-only: ", err)
	}
	if o.Scale < quickScale || o.Scale > 1 || o.Rounds < 1 || o.Threads < 1 {
		log.Fatalf("-scale must be from %v to 1, and -rounds and -threads 1 or more", quickScale)
	}
	if o.publish && (o.Scale != 1 || o.profiles != "" || o.prebuilt != "" || o.Settings != nil) {
		log.Fatal("-publish needs a run at full size, with no -profile, -binary or -set")
	}
	if o.dir == "" {
		o.dir = filepath.Join(os.TempDir(), fmt.Sprint("wasmstreams-bench-", o.Scale))
	}
	return o
}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) > 1 && os.Args[1] == copyCommand {
		plainCopy(os.Args[2], os.Args[3], os.Args[4], os.Args[5])
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: parseFlags(), ctx: ctx, whole: ctx}
	if err := b.attempt(24*time.Hour, b.run); err != nil {
		log.Fatal(err)
	}
}

// measurement fills one row of the results. A run that is killed starts that row again.
type measurement struct {
	name    string
	measure func(*row)
}

// measurements lists the rows in the order of a full run. A sweep comes before the rows that use its result.
func (b *bench) measurements() []measurement {
	if b.profiles != "" {
		return slices.Concat(b.throughputRows(), b.nexmarkRows())
	}
	return slices.Concat(b.streamsSweeps(), b.throughputRows(), b.flinkSweep(), b.nexmarkRows(), b.memoryRows(),
		b.latencyRows(), b.startRows(), b.brokerlessRows(), b.scriptRows(), b.soloRows())
}

func (b *bench) run() {
	selected := slices.DeleteFunc(b.measurements(), func(m measurement) bool { return !b.only.MatchString(m.name) })
	if len(selected) == 0 && !b.publish {
		check(fmt.Errorf("no row matches %q", b.only))
	}
	b.setUp()
	var failures []error
	for _, m := range selected {
		if known := b.results.Rows[m.name]; known != nil && known.Failure == "" && !b.again {
			continue
		}
		if err := b.measure(m); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		}
	}
	if b.profiles == "" {
		b.report()
	}
	check(errors.Join(failures...))
}

// measure keeps a failure as the row's result, so that one row cannot cost the rest of a long run.
func (b *bench) measure(m measurement) error {
	b.connect()
	if !strings.HasPrefix(m.name, "nexmark/") {
		b.stopFlink()
	}
	log.Print(m.name)
	r, started := &row{}, time.Now()
	b.rowName = m.name
	err := b.attempt(time.Duration(b.Rounds)*rowLimit+b.soak, func() { m.measure(r) })
	check(b.ctx.Err())
	if err != nil {
		log.Printf("%s FAILED: %v", m.name, err)
		r = &row{Failure: err.Error()}
	}
	r.Seconds = time.Since(started).Seconds()
	b.results.Rows[m.name] = r
	b.results.IsEdited = b.results.IsEdited || b.isEdited
	if b.profiles == "" {
		check(b.results.save(b.resultsFile()))
	}
	b.deleteUnusedInputs()
	return err
}
