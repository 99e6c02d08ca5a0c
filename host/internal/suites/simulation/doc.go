// Package simulation runs a fleet of instances through faults that one seed decides, and
// checks their results against a model. The instances run the real stream loop, plugins
// and stores. The brokers, the network, the group, the ledger of deployments and the clock
// are simulated.
//
//	go test ./host/internal/suites/simulation -run Seeds -v -timeout 0 -seeds 25000
//	go test ./host/internal/suites/simulation -run Seeds -v -scenario time -seed 17
//
// The first command runs that many seeds in each of the four scenarios, on all cores. It
// says now and then how to resume with -first. The second replays one seed, and prints
// all that happens.
package simulation
