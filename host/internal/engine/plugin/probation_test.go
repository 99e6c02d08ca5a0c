package plugin

import (
	"testing"
	"testing/synctest"
)

// Two tasks that hold two probations in opposite orders would deadlock if Pass or End made Hold wait.
func TestAHeldProbationKeepsOnlyEndWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewProbation(&Version{})
		_, release := p.Hold()
		if p.Pass(0) {
			t.Error("it passed in the midst of a trial")
		}
		ended := make(chan struct{})
		go func() {
			p.End()
			close(ended)
		}()
		synctest.Wait()
		if previous, _ := p.Hold(); previous != nil {
			t.Error("it is held again while it ends")
		}
		select {
		case <-ended:
			t.Error("it ended while the previous version was in use")
		default:
		}
		release()
		<-ended
	})
}
