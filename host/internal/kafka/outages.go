package kafka

import (
	"slices"
	"time"
)

// Unreachable lists the brokers to which the last attempt to connect failed. One
// that no client tries any more has left the cluster, and drops off the list.
func (c *Cluster) Unreachable() (addresses []string) {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	for address, health := range c.monitor.brokers {
		if !health.lostAt.IsZero() && time.Since(health.warnedAt) < 2*outageLogInterval {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}
