// Command wasmstreams runs stateful Kafka stream pipelines whose user code is WebAssembly.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/wasmstreams/wasmstreams/host"
)

func main() {
	abortOnCrash()
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stop()
		<-signals
		fmt.Fprintln(os.Stderr, "Second signal: exiting without finishing")
		os.Exit(1)
	}()
	os.Exit(host.Main(ctx, os.Args[1:]))
}
