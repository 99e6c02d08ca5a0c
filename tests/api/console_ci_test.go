//go:build ci

package api

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test if the page throws, breaks its own content policy, or asks anything of another site.
func openBrowser(t *testing.T, site string) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	harness.Check(t, err)
	var mu sync.Mutex
	var faults []string
	listen := func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprintf("%+v", event.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if event.Entry.Source == "security" {
				faults = append(faults, event.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if url := event.Request.URL; !strings.HasPrefix(url, site+"/") && !strings.HasPrefix(url, "data:") {
				faults = append(faults, "a request for "+url)
			}
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), 3*harness.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1400, 1000), chromedp.WSURLReadTimeout(harness.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
	})...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(listen))
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error("in the page:", fault)
		}
	})
	b := browser{t, ctx}
	b.do(chromedp.Navigate(site))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) evaluate(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	harness.Check(b.t, err)
	return text
}

// see waits until the first element that matches holds each text.
func (b browser) see(selector string, texts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		shown := b.evaluate(fmt.Sprintf("document.querySelector(%q)?.textContent", selector))
		if shown == "undefined" || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) }) {
			return fmt.Errorf("%s shows %q, want %q", selector, shown, texts)
		}
		return nil
	})
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.see(selector + ":not(:disabled)")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) fill(selector, text string) {
	b.t.Helper()
	b.see(selector)
	b.evaluate(fmt.Sprintf("document.querySelector(%q).value = ''", selector))
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (b browser) enterToken(token string) {
	b.t.Helper()
	b.fill("#token-dialog[open] input", token)
	b.click("#token-dialog[open] .primary")
}

const markup = `<script>window.ran=1</script><img src=x onerror=window.ran=1>`

func TestTheConsole(t *testing.T) {
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	in := start(t, env, "a", env.Pipeline(fmt.Sprintf(`
settings:
  api.token: %s
  api.read.token: %s
  commit.interval.ms: 100
  plugins.probation.ms: 500
plugins:
  wire: {module: %q}
sources:
  in: {topic: "{{in}}", value: json, on_error: skip}
processors:
  latest: {from: in, plugin: table, stores: [latest]}
sinks:
  out: {from: latest, topic: "{{out}}", value: wire}
`, fullToken, readToken, harness.Builtin("json"))), "--set", "api.listen=0.0.0.0:{port}")
	in.await("/readyz", 200)
	sent := 0
	// through returns what the pipeline writes for a record.
	through := func(key, value string) string {
		env.Produce("in", harness.Record(key, value))
		sent++
		return string(env.WaitForRecords("out", sent)[sent-1].Value)
	}

	b := openBrowser(t, in.url)
	b.see("#verdict", "locked")
	b.enterToken(readToken)
	b.see("#verdict", "healthy")
	b.click(`nav a[href="#failures"]`)
	b.see("#failures-page", "No record has failed")
	b.click(`nav a[href="#state"]`)
	b.see("#entries", "This store is empty")

	b.click(`nav a[href="#overview"]`)
	b.see(`[data-node="sink:out"] .total`, "0")
	for _, total := range []int{37, 112} {
		for sent < total {
			env.Produce("in", harness.Record(fmt.Sprintf("k%03d", sent), `{"big":12345678901234567890123}`))
			sent++
		}
		b.see(`[data-node="sink:out"] .total`, fmt.Sprint(total))
		b.see("#tile-in", fmt.Sprint(total, " since start"))
	}
	env.Produce("in", harness.Record(markup, markup))
	through(markup, `"`+markup+`"`)
	b.see(`[data-node="source:in"] .trouble`, "1 skipped")

	staysText := func(selector string) {
		t.Helper()
		b.see(selector, markup)
		equal(t, "what the record made and ran", b.evaluate(`[document.querySelectorAll("main script, main img").length, window.ran]`), "0,")
	}
	b.click(`nav a[href="#failures"]`)
	staysText("#failures-page")
	b.click(`nav a[href="#instances"]`)
	b.see("#instances-page", "0_0", "running", "Stable")

	b.click(`nav a[href="#state"]`)
	b.click("#scan")
	staysText("#entries")
	b.click("#more")
	b.see("#entries", "k000", "k098")
	b.fill("#key", "k111")
	b.click("#get")
	b.see("#entries", "k111", `{"big":12345678901234567890123}`)
	b.fill("#key", markup+"?")
	b.click("#get")
	staysText("#entries .empty")

	b.click(`nav a[href="#plugins"]`)
	b.see("#plugins-page", "No plugin has been swapped")
	b.evaluate(`Object.assign(document.querySelector("#plugin"), {value: "wire"}).dispatchEvent(new Event("change"))`)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#module"), []string{harness.Builtin("cbor")}))
	b.click("#rebuild")
	b.click("#swap")
	b.see("#confirm-text", "replay the globals that wire feeds")
	b.click("#confirm-dialog[open] .primary")
	b.enterToken(fullToken)
	b.see("#outcome .bad", "nothing to rebuild")
	b.see("#rebuild:not(:checked)")
	b.click("#swap")
	b.see("#confirm-text", "State is kept.")
	b.click("#confirm-dialog[open] .primary")
	before, after := digestOf(t, "json")[:12], digestOf(t, "cbor")[:12]
	b.see("#outcome .good", after, "live")
	equal(t, "the output after the swap", through("k", "true"), "\xf5")

	b.click("#rollback")
	b.click("#confirm-dialog[open] .primary")
	b.see("#outcome .good", before, "live")
	equal(t, "the output after the rollback", through("k", "true"), "true")
	b.see("#plugins-page .card:last-child", after, "rollback", env.Topic("in")+"[0] offset")

	stop := keepProducing(env, "in", harness.Record("k", "true"))
	b.evaluate(`document.querySelector("#shadow-for").value = "3s"`)
	b.click("#shadow")
	b.see("#outcome", "Compared", "differ (100%)")
	stop()

	in.Kill()
	b.see("#verdict", "disconnected")
	b.see("#notices", "What you see is from")
}

func keepProducing(env *harness.Env, topic string, record *kgo.Record) (stop func()) {
	client := env.Client(kgo.DefaultProduceTopic(env.Topic(topic)))
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for ctx.Err() == nil && client.ProduceSync(ctx, new(*record)).FirstErr() == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return stop
}
