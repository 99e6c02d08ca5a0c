package api

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
)

// What a request brings is read, or else refused as the caller's fault.
func FuzzRequest(f *testing.F) {
	part := func(name, content string) string {
		return "--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + content + "\r\n"
	}
	f.Add("multipart/form-data; boundary=b", part("pipeline", "sources: {}")+part(modulePartPrefix+"p", "\x00asm")+part("settings", `{"a":"b"}`)+"--b--\r\n", "")
	f.Add("application/json", `{"letters":[{"partition":0,"offset":1}]}`, "limit=5&for=1m&stale=true&encoding=base64&key=a%2Bb_")
	f.Fuzz(func(t *testing.T, contentType, body, query string) {
		request := func() *http.Request {
			r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
			r.Header.Set("Content-Type", contentType)
			r.URL.RawQuery = query
			return r
		}
		_, bundleErr := readBundle(httptest.NewRecorder(), request(), &swap.DeployOptions{})
		jsonErr := readJSON(request(), &struct{ Letters []letter.Place }{})
		p := readParameters(request(), "limit", "for", "stale", "encoding", "key")
		p.flag("stale")
		p.key("key", p.values.Get("key"))
		if limit, span := p.number("limit", 1, 1, 10), p.duration("for", time.Second, time.Hour, "an hour"); p.err == nil && (limit < 1 || limit > 10 || span <= 0 || span > time.Hour) {
			t.Errorf("it takes the limit %d and the time %v", limit, span)
		}
		for _, err := range []error{bundleErr, jsonErr, p.err} {
			if refusal, known := errors.AsType[*Error](err); err != nil && (!known || refusal.Status/100 != 4) {
				t.Errorf("got %#v", err)
			}
		}
	})
}
