// Command bench runs wasmstreams and Kafka Streams side by side on Apache Kafka,
// and prints the results as Markdown. It needs Linux, Java, Maven and Rust, and
// Python to run scripts beside Quix Streams.
// docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"
)

type options struct {
	rounds  int
	records int
	// keys is the size of the large key space.
	keys     int
	heapMiB  int
	warmUp   time.Duration
	soak     time.Duration
	only     *regexp.Regexp
	brokers  string
	binary   string
	python   string
	chart    string
	settings []string
}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) > 1 && os.Args[1] == copyCommand {
		plainCopy(os.Args[2], os.Args[3], os.Args[4], os.Args[5])
		return
	}
	o := options{keys: 1_000_000}
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each contender")
	flag.IntVar(&o.records, "records", 1_000_000, "input records of a throughput run")
	flag.IntVar(&o.heapMiB, "heap", 0, "give Kafka Streams this many MiB of heap, to find what a workload needs")
	flag.DurationVar(&o.warmUp, "warm-up", 30*time.Second, "how long the JVM runs a workload before it is timed")
	flag.DurationVar(&o.soak, "soak", 15*time.Minute, "length of the soak")
	flag.StringVar(&o.brokers, "brokers", "", "use this running broker, and keep the inputs on it")
	flag.StringVar(&o.binary, "binary", "", "measure this wasmstreams, and build none")
	flag.StringVar(&o.python, "python", "", "run Quix Streams on this Python, which has it, and install nothing")
	flag.StringVar(&o.chart, "chart", "", "write an SVG chart to this file")
	flag.Func("set", "a further setting for wasmstreams", func(s string) error { o.settings = append(o.settings, s); return nil })
	only := flag.String("only", "", "run only what matches, as in 'aggregate/exactly_once_v2/', 'latency' or 'soak'")
	quick := flag.Bool("quick", false, "one small round of the throughput runs")
	flag.Parse()
	if *quick {
		o.rounds, o.records, o.keys, o.warmUp, *only = 1, 100_000, 100_000, 2*time.Second, "^throughput|^start"
	}
	o.only = regexp.MustCompile(*only)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, o); err != nil {
		log.Fatal(err)
	}
}

// failure is what check panics with, so that measurements read as a script and still clean up.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func run(ctx context.Context, o options) (err error) {
	b := &bench{options: o, ctx: ctx}
	defer func() {
		b.close()
		if cause := recover(); cause != nil {
			f, expected := cause.(failure)
			if !expected {
				panic(cause)
			}
			err = f.error
		}
	}()
	b.setUp()
	fmt.Printf("%s\n", b.describeMachine())
	b.throughput()
	b.scripts()
	b.comparisons()
	b.progress()
	b.alone()
	b.print()
	return nil
}
