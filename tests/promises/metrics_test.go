package promises

import (
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var labelValue = regexp.MustCompile(`="(\\.|[^"\\])*"`)

func TestNamesKindsAndLabelsOfMetrics(t *testing.T) {
	t.Parallel()
	fixture := filepath.Join(harness.Root(), "tests", "promises", "testdata", "1")
	r, _ := openRecording(t, fixture)
	a := newApplication(t, fixture, r.replay(t))
	// A plugin's own metrics appear once it has used them.
	measure := harness.Record("any", `{"counter":2,"gauge":1.5}`)
	measure.Headers = []kgo.RecordHeader{{Key: "op", Value: []byte("measure")}}
	a.Produce("calls", measure)
	defer a.serve().Stop()
	var text string
	harness.Eventually(t, func() error {
		text = a.metrics()
		if !strings.Contains(text, `_custom_total{name="seen",plugin="guest"} 2`) || !strings.Contains(text, `_custom_value{name="level",plugin="guest"} 1.5`) {
			return errors.New("the plugin's own metrics are not in\n" + text)
		}
		return nil
	})

	var got []string
	for line := range strings.Lines(labelValue.ReplaceAllString(text, "")) {
		switch words := strings.Fields(strings.TrimPrefix(line, "# TYPE ")); {
		case !strings.HasPrefix(words[0], "wasmstreams_"):
		case strings.HasPrefix(line, "#"):
			got = append(got, words[0]+" is a "+words[1])
		default:
			got = append(got, words[0])
		}
	}
	expectPromised(t, "metrics.txt", got)
}

func (a *application) metrics() string {
	response, err := http.Get("http://" + a.server + "/metrics")
	harness.Check(a.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(a.t, err)
	return string(text)
}
