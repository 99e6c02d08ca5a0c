// Package simulation runs a fleet of instances through faults that one seed decides, and
// checks their results against a model. The instances run the real stream loop, plugins
// and stores. The brokers, the network, the group, the ledger of deployments and the clock
// are simulated.
//
//	go test ./host/internal/suites/simulation -timeout 0 -seeds 10000
//	go test ./host/internal/suites/simulation -run Seeds/time -v -seed 17
//
// The second command replays one seed, and prints all that happens.
package simulation
