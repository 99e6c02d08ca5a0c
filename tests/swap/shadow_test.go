package swap_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

type shadowReport struct {
	Compared, Differing, Errors int64
	DifferingWrites             int64   `json:"differing_writes"`
	RelativeCost                float64 `json:"relative_cost"`
	Samples                     []struct{ Live, Candidate []string }
}

func TestShadowComparesAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, impatient)
	a := r.start("a")
	r.probe("v", "file")
	a.plugin("shadow", "stamp", r.file(stampModule), "--for", "50ms").ExpectExit(1, "nothing was compared")

	// shadow tries again for as long as the machine is too busy to bring it a record.
	shadow := func(module []byte, value string) (report shadowReport, exit int) {
		t.Helper()
		harness.Eventually(t, func() error {
			command := a.plugin("shadow", "stamp", r.file(module), "--for", "500ms", "--json")
			for !command.Exited() {
				r.Produce("in", harness.Record("k1", value), harness.Record("k2", value))
			}
			exit = command.Wait()
			harness.Check(t, json.Unmarshal([]byte(command.Stdout()), &report))
			if report.Compared == 0 {
				return errors.New("nothing was compared")
			}
			return nil
		})
		return report, exit
	}

	// The same code counts the same only if it sees the state that the live version saw.
	stop := r.load(100)
	same, exit := shadow(padded(stampModule, 1), "v")
	stop()
	if exit != 0 || same.Differing+same.DifferingWrites != 0 || same.RelativeCost <= 0 {
		t.Errorf("the same code: exit %d, %+v", exit, same)
	}
	double, exit := shadow(marked("file-2"), "v")
	if exit != 1 || double.Differing != double.Compared || double.Errors != 0 || double.DifferingWrites == 0 || double.Samples[0].Live[0] == double.Samples[0].Candidate[0] {
		t.Errorf("other counts: exit %d, %+v", exit, double)
	}
	r.WaitCommitted("in")
	for mark, kind := range map[string]string{"filet1": "trap", "filel1": "timeout", "filee1": "error"} {
		flawed, exit := shadow(marked(mark), "!")
		if exit != 1 || flawed.Errors != flawed.Compared || !strings.HasPrefix(flawed.Samples[0].Candidate[0], kind) {
			t.Errorf("%s: exit %d, %+v", kind, exit, flawed)
		}
	}

	a.audit(map[string]string{digest(stampModule): "file"})
	a.expectOutcomes("file live")
	equal(t, len(r.Read("dead-letters")), 0)
}
