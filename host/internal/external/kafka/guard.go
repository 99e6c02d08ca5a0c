package kafka

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kgo"
)

// guardWrites returns options for a Client that calls allow right before each
// write to a broker. An error from allow ends the connection instead.
func (c *Cluster) guardWrites(allow func() error) []kgo.Opt {
	// This dialer does the TLS handshake too.
	dial := c.admin.OptValue(kgo.Dialer).(func(context.Context, string, string) (net.Conn, error))
	return []kgo.Opt{kgo.DialTLSConfig(nil), kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return guardedConn{conn, allow}, nil
	})}
}

type guardedConn struct {
	net.Conn
	allow func() error
}

func (c guardedConn) Write(data []byte) (int, error) {
	if err := c.allow(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}
