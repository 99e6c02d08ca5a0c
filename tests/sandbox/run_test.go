package sandbox

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func records(values ...string) (list []*kgo.Record) {
	for _, value := range values {
		list = append(list, harness.Record(value, value))
	}
	return list
}

func (tr *trial) expectKeys(want ...string) {
	tr.t.Helper()
	var got []string
	for _, record := range tr.Read("out") {
		got = append(got, string(record.Key))
	}
	if !slices.Equal(got, want) {
		tr.t.Errorf("the output has the keys %q, want %q", got, want)
	}
}

// Together the acts outlast the session.
func TestPluginsThatTakeTimeAreStopped(t *testing.T) {
	tr := newTrial(t)
	tr.limits = "time: 250ms, logs: 5"
	var acts []act
	for _, value := range []string{"loop", "fill", "sleep", "print", "log", "scan", "read", "count"} {
		acts = append(acts, act{value, "process.timeout", "time limit of 250ms"})
	}
	start := time.Now()
	log := tr.among(acts...)
	allowed := 5 * (int(time.Since(start).Seconds()) + 2)
	if lines := strings.Count(log, "noise"); lines == 0 || lines > allowed || !strings.Contains(log, "raise limits.logs") {
		t.Errorf("the log has %d of the plugin's lines, want up to %d and a warning", lines, allowed)
	}
}

func TestPluginsThatTakeRoomAreStopped(t *testing.T) {
	tr := newTrial(t)
	tr.CreateTopic("counts-changelog", 1, map[string]string{"max.message.bytes": "20000", "cleanup.policy": "compact"})
	tr.among(
		act{"recurse", "process.limit", "stack overflow"},
		act{"grow-memory", "process.limit", "memory limit of 64 MiB"},
		act{"grow-table", "process.trap", "unreachable"},
		act{"emit", "process.limit", "raise limits.emit"},
		act{"write", "process.limit", "raise limits.write"},
		act{"long-timer", "process.limit", "a timer's key of 30000 bytes"},
	)
}

func TestPluginsThatBreakRulesAreStopped(t *testing.T) {
	tr := newTrial(t)
	log := tr.among(
		act{"wild-call", "process.trap", "store_put: 4 bytes at address 4294967294 lie outside memory"},
		act{"wild-load", "process.trap", "out of bounds memory access"},
		act{"wild-reply", "process.trap", "its address 4294967288 is outside memory"},
		act{"wild-span", "process.trap", "has a span outside memory"},
		act{"garbage", "process.trap", "its reply is malformed"},
		act{"exit", "process.trap", "proc_exit(0)"},
		act{"other-store", "process.trap", "there is no index 1 among the 1 stores"},
		act{"panic", "process.trap", "out of cheese"},
	)
	if !strings.Contains(log, "panic < act < process") {
		t.Error("the log lacks the guest's stack")
	}
}

func TestARecordIsNotBlamedForAnInstanceThatAnotherBroke(t *testing.T) {
	newTrial(t).among(slices.Repeat([]act{{value: "poison"}}, 8)...)
}

func TestFilesAndSocketsAreOutOfReach(t *testing.T) {
	tr := newTrial(t)
	tr.key = tr.WriteFile("private.txt", "untouched")
	file, err := os.OpenFile(tr.key, os.O_RDWR, 0)
	harness.Check(t, err)
	defer file.Close()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	harness.Check(t, err)
	defer listener.Close()
	socket, err := listener.File()
	harness.Check(t, err)
	defer socket.Close()
	waiting, err := net.Dial("tcp", listener.Addr().String())
	harness.Check(t, err)
	defer waiting.Close()

	tr.files = []*os.File{file, socket}
	tr.among(act{"file", "process.trap", "access denied"}, act{"socket", "process.trap", "access denied"})

	if content, err := os.ReadFile(tr.key); string(content) != "untouched" {
		t.Errorf("the file holds %q (%v)", content, err)
	}
	harness.Check(t, listener.SetDeadline(time.Now().Add(harness.Patience)))
	accepted, err := listener.Accept()
	harness.Check(t, err)
	defer accepted.Close()
	if from := accepted.RemoteAddr().String(); from != waiting.LocalAddr().String() {
		t.Errorf("the connection that waits is from %s", from)
	}
}

func TestATimerThatKeepsSettingItselfGoesToTheHandler(t *testing.T) {
	tr := newTrial(t)
	tr.run(records("a", "rearm", "b"), act{"", "process.limit", "keeps all input waiting"})
	tr.expectKeys("a", "rearm", "b")
}

// Each of the serializer's answers is within every limit, and together they are 2 GiB.
func TestASerializersLimitIsForAllThatOneInputBrings(t *testing.T) {
	tr := newTrial(t)
	tr.sink += ", value: unruly"
	tr.run(records("a", "fan-out", "b"), act{"fan-out", "serialize.limit", "raise limits.emit"})
	tr.expectKeys("a", "b")
}

func TestATopicNameThatKafkaCannotTakeIsRefused(t *testing.T) {
	tr := newTrial(t)
	tr.sink = `topics: ["a*"]`
	tr.run(records("long-topic"), act{"long-topic", "produce.error", "longer than the 249"})
}

func TestFaultsWhileGivingABuffer(t *testing.T) {
	for word, message := range map[string]string{"exit": "proc_exit(0)", "puts": "only a processor may call this, from ws_process"} {
		t.Run(word, func(t *testing.T) {
			tr := newTrial(t)
			tr.WriteFile("unruly.wasm", unrulyWith(t, "buffer:calm", "buffer:"+word))
			tr.run(records("a"), act{"a", "process.trap", message})
		})
	}
}

func TestAPanicIsReportedWithItsMessageAndFunctions(t *testing.T) {
	tr := newTrial(t)
	tr.Produce("in", records("a", "trap", "b")...)
	tr.Start("a", tr.Pipeline(`
plugins:
  probe: {module: "`+harness.GoPlugin(t, "../pipeline/testdata/probe")+`"}
sources:
  in: {topic: "{{in}}"}
processors:
  counts: {from: in, plugin: probe, stores: [counts], config: {mode: count}}
sinks:
  out: {from: counts, topic: "{{out}}"}
`)).ExpectExit(1, "plugin probe failed at "+tr.Topic("in")+"[0] offset 1", "the probe was told to trap", "at main.__probe_.count")
	tr.expectKeys("a")
}
