package plugin

import (
	"testing"
	"testing/synctest"
	"time"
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

func TestOneTasksAcquittalLeavesAnothersFaultToBeJudged(t *testing.T) {
	p := NewProbation(&Version{})
	p.Suspect("a")
	p.Suspect("b")
	p.Acquit("a")
	if p.Pass(time.Hour) {
		t.Fatal("the probation ended while a fault was still to be judged")
	}
	p.Acquit("b")
	if !p.Pass(time.Hour) {
		t.Error("the probation goes on, though every fault was judged")
	}
}
