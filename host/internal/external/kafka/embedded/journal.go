package embedded

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const journalFile = "commit-in-progress"

// pendingCommit describes the moment before a transaction's commit.
//
// kfake commits with separate writes: a marker in each partition, the offsets,
// and last an entry in its producer log. It serves nothing else meanwhile, so
// no client has seen a commit that a crash cut short, and it can be undone.
type pendingCommit struct {
	Active     bool
	ProducerID int64
	// Since is later than every earlier marker's timestamp.
	Since                         int64
	GroupLogSize, ProducerLogSize int64
}

// commitJournal keeps a pendingCommit on disk while a commit is being served.
type commitJournal struct {
	dir string

	mu        sync.Mutex
	file      *os.File
	active    bool
	lastEnded int64
}

func openCommitJournal(dir string) (*commitJournal, error) {
	file, err := os.Create(filepath.Join(dir, journalFile))
	return &commitJournal{dir: dir, file: file}, err
}

// watch journals the cluster's commits. While it cannot, requests are dropped.
func (j *commitJournal) watch(cluster *kfake.Cluster) {
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		err := j.beforeRequest(request)
		return nil, err, err != nil
	})
}

func (j *commitJournal) beforeRequest(request kmsg.Request) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.active {
		j.lastEnded = time.Now().UnixMilli()
	}
	var commit pendingCommit
	if end, ok := request.(*kmsg.EndTxnRequest); ok && end.Commit {
		if time.Now().UnixMilli() == j.lastEnded {
			time.Sleep(time.Millisecond)
		}
		commit = pendingCommit{
			Active: true, ProducerID: end.ProducerID, Since: time.Now().UnixMilli(),
			GroupLogSize: fileSize(j.dir, groupLog), ProducerLogSize: fileSize(j.dir, producerLog),
		}
	} else if !j.active {
		return nil
	}
	entry, err := binary.Append(nil, binary.BigEndian, commit)
	if err == nil {
		_, err = j.file.WriteAt(entry, 0)
	}
	if err != nil {
		return err
	}
	j.active = commit.Active
	return nil
}

func (j *commitJournal) close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return errors.Join(j.file.Close(), os.Remove(j.file.Name()))
}

// interruptedCommit returns the commit that a crash cut short, if there is one.
func interruptedCommit(dir string) pendingCommit {
	var commit pendingCommit
	entry, _ := os.ReadFile(filepath.Join(dir, journalFile))
	if _, err := binary.Decode(entry, binary.BigEndian, &commit); err != nil || commit.ProducerLogSize != fileSize(dir, producerLog) {
		return pendingCommit{}
	}
	return commit
}

func fileSize(dir, name string) int64 {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return 0
	}
	return info.Size()
}
