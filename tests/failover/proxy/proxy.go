// Package proxy stands between a process under test and its brokers, on loopback.
// It speaks enough of Kafka's protocol to keep clients from going around it, and
// to let a test hold, drop or change single requests.
package proxy

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const host = "127.0.0.1"

// Proxy has a port for each broker of a cluster. Its methods may be called from any goroutine.
type Proxy struct {
	// Address is the value for bootstrap.servers.
	Address string
	// ports maps the port of each broker to the proxy's.
	ports map[int32]int32

	mu        sync.Mutex
	clients   map[net.Conn]bool
	down      bool
	intercept func(*Exchange)
}

// New starts a proxy that lasts as long as the test. Brokers has the address of every broker, with commas between.
func New(t testing.TB, brokers string) *Proxy {
	t.Helper()
	p := &Proxy{ports: map[int32]int32{}, clients: map[net.Conn]bool{}}
	t.Cleanup(p.Cut)
	var addresses []string
	for broker := range strings.SplitSeq(brokers, ",") {
		listener, err := net.Listen("tcp", host+":0")
		harness.Check(t, err)
		t.Cleanup(func() { listener.Close() })
		port, err := strconv.Atoi(broker[strings.LastIndex(broker, ":")+1:])
		harness.Check(t, err)
		p.ports[int32(port)] = int32(listener.Addr().(*net.TCPAddr).Port)
		addresses = append(addresses, listener.Addr().String())
		go p.accept(listener, broker)
	}
	p.Address = strings.Join(addresses, ",")
	return p
}

func (p *Proxy) accept(listener net.Listener, broker string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go p.serve(client, broker)
	}
}

// Cut closes every connection, and hangs up on new ones until Mend.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = true
	for client := range p.clients {
		client.Close()
	}
}

// Mend ends a Cut.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}

// Intercept shows each request to handle, on its connection's goroutine. Unless
// handle hangs up, the exchange is then completed. Nil ends that.
func (p *Proxy) Intercept(handle func(*Exchange)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = handle
}

func (p *Proxy) serve(client net.Conn, address string) {
	defer func() {
		client.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.clients, client)
	}()
	p.mu.Lock()
	down := p.down
	p.clients[client] = true
	p.mu.Unlock()
	if down {
		return
	}
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()

	for {
		request := readFrame(client)
		if request == nil {
			return
		}
		header := kbin.Reader{Src: request[4:]}
		e := &Exchange{Broker: address, Key: kmsg.Key(header.Int16()), version: header.Int16(), request: request, client: client, broker: broker}
		header.Int32() // the correlation id
		e.ClientID = header.String()
		p.mu.Lock()
		handle := p.intercept
		p.mu.Unlock()
		if handle != nil {
			handle(e)
		}
		if e.hungUp || !e.Forward() {
			return
		}
		// A broker that no longer leads a partition names the new leader in its refusal.
		mayNameLeader := (e.Key == kmsg.Produce || e.Key == kmsg.Fetch) && bytes.Contains(e.response, []byte(host))
		if e.Key == kmsg.Metadata || e.Key == kmsg.FindCoordinator || mayNameLeader {
			e.Rewrite(p.advertise)
		}
		if _, err := client.Write(e.response); err != nil {
			return
		}
	}
}

func (p *Proxy) advertise(response kmsg.Response) {
	redirect := func(name *string, port *int32) { *name, *port = host, p.ports[*port] }
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			redirect(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		redirect(&r.Host, &r.Port)
		for i := range r.Coordinators {
			redirect(&r.Coordinators[i].Host, &r.Coordinators[i].Port)
		}
	case *kmsg.ProduceResponse:
		for i := range r.Brokers {
			redirect(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.FetchResponse:
		for i := range r.Brokers {
			redirect(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	}
}

// Exchange is one request and its answer.
type Exchange struct {
	// Broker is the address that the request is for.
	Broker   string
	Key      kmsg.Key
	ClientID string
	version  int16

	request, response []byte
	client, broker    net.Conn
	forwarded, hungUp bool
}

// Forward passes the request on, once, and reports whether the broker answered.
// It works after HangUp too: that is a request which arrives late.
func (e *Exchange) Forward() bool {
	if !e.forwarded {
		e.forwarded = true
		if _, err := e.broker.Write(e.request); err == nil {
			e.response = readFrame(e.broker)
		}
	}
	return e.response != nil
}

// HangUp closes the client's connection with no answer.
func (e *Exchange) HangUp() {
	e.hungUp = true
	e.client.Close()
}

// Rewrite forwards the request, and lets change read or alter the answer.
func (e *Exchange) Rewrite(change func(kmsg.Response)) {
	if !e.Forward() {
		return
	}
	response := e.Key.Response()
	response.SetVersion(e.version)
	// A broker refuses an ApiVersions that is too new in the oldest form.
	if response.ReadFrom(e.response[len(e.header(response)):]) != nil {
		return
	}
	change(response)
	e.Answer(response)
}

// Answer sets what the client gets. Unless the request has been forwarded, the broker never sees it.
func (e *Exchange) Answer(response kmsg.Response) {
	response.SetVersion(e.version)
	e.forwarded, e.response = true, response.AppendTo(e.header(response))
	binary.BigEndian.PutUint32(e.response, uint32(len(e.response)-4))
}

// header is room for the size, the correlation id and, in newer versions, an empty list of tags.
func (e *Exchange) header(response kmsg.Response) []byte {
	header := append(make([]byte, 4), e.request[8:12]...)
	if response.IsFlexible() && e.Key != kmsg.ApiVersions {
		header = append(header, 0)
	}
	return header
}

// readFrame returns a message with its size, or nil when the connection has ended.
func readFrame(conn net.Conn) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(conn, frame[4:]); err != nil {
		return nil
	}
	return frame
}
