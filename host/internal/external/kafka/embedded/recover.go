package embedded

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// kfake's files, in version 1 of its format. The tests of this package fail if
// an upgrade changes them.
const (
	groupLog        = "groups.log"
	producerLog     = "pids.log"
	sequenceFile    = "seq_windows.json"
	partitionsDir   = "partitions"
	segmentSuffix   = ".dat"
	indexSuffix     = ".idx"
	formatVersion   = 1
	indexEntrySize  = 15
	entryHeaderSize = 10
)

// Kafka's record batch.
const (
	batchPrefixSize   = 12
	batchChecksumEnd  = 21
	transactionalFlag = 0x10
	controlFlag       = 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// recoverFromCrash leaves every transaction either wholly committed or aborted,
// and its producer fenced. kfake's own recovery aborts without writing markers,
// so the same producer's next commit would adopt the aborted records.
//
// Each step can be repeated, in case recovery is itself interrupted.
func recoverFromCrash(dir string) error {
	undo := interruptedCommit(dir)
	partitions, err := os.ReadDir(filepath.Join(dir, partitionsDir))
	if ignoreMissing(err) != nil {
		return err
	}
	for _, partition := range partitions {
		if err := recoverPartition(filepath.Join(dir, partitionsDir, partition.Name()), undo); err != nil {
			return err
		}
	}
	if undo.Active && undo.GroupLogSize < fileSize(dir, groupLog) {
		if err := os.Truncate(filepath.Join(dir, groupLog), undo.GroupLogSize); err != nil {
			return err
		}
	}
	// The sequence numbers date from the last clean stop.
	for _, name := range []string{journalFile, sequenceFile} {
		if err := os.Remove(filepath.Join(dir, name)); ignoreMissing(err) != nil {
			return err
		}
	}
	if _, err := readLog(filepath.Join(dir, groupLog)); err != nil {
		return err
	}
	return fenceProducers(filepath.Join(dir, producerLog))
}

// partitionLog is what recovery learns from reading a partition.
type partitionLog struct {
	nextOffset int64
	// openEpochs holds the producers that have a transaction open.
	openEpochs map[int64]int16
}

func recoverPartition(dir string, undo pendingCommit) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var segments []string
	for _, file := range files {
		if base, ok := strings.CutSuffix(file.Name(), segmentSuffix); ok {
			segments = append(segments, filepath.Join(dir, base))
		}
	}
	// Segments are named by their first offset, unpadded.
	slices.SortFunc(segments, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	log := partitionLog{openEpochs: map[int64]int16{}}
	for _, segment := range segments {
		if err := log.readSegment(segment, undo); err != nil {
			return err
		}
	}
	for producer, epoch := range log.openEpochs {
		if err := log.appendAbort(segments[len(segments)-1], producer, epoch); err != nil {
			return err
		}
	}
	return nil
}

// readSegment also cuts off a batch that is torn, lacks its index entry, or is
// a marker of the commit to undo. None of these was ever acknowledged.
func (l *partitionLog) readSegment(segment string, undo pendingCommit) error {
	data, err := os.ReadFile(segment + segmentSuffix)
	if err != nil {
		return err
	}
	indexed := fileSize("", segment+indexSuffix) / indexEntrySize
	var size, batches int64
	for ; batches < indexed; batches++ {
		var batch kmsg.RecordBatch
		if batch.ReadFrom(data[size:]) != nil {
			break
		}
		end := size + batchPrefixSize + int64(batch.Length)
		if batch.Attributes&controlFlag != 0 {
			if undo.Active && end == int64(len(data)) && batch.ProducerID == undo.ProducerID && batch.FirstTimestamp >= undo.Since {
				break
			}
			delete(l.openEpochs, batch.ProducerID)
		} else if batch.Attributes&transactionalFlag != 0 {
			l.openEpochs[batch.ProducerID] = batch.ProducerEpoch
		}
		l.nextOffset = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		size = end
	}
	return errors.Join(
		os.Truncate(segment+segmentSuffix, size),
		ignoreMissing(os.Truncate(segment+indexSuffix, batches*indexEntrySize)))
}

func (l *partitionLog) appendAbort(segment string, producer int64, epoch int16) error {
	record := kmsg.Record{
		Key:   (&kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}).AppendTo(nil),
		Value: new(kmsg.EndTxnMarker).AppendTo(nil),
	}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		FirstOffset: l.nextOffset, Magic: 2, Attributes: controlFlag | transactionalFlag,
		FirstTimestamp: now, MaxTimestamp: now, ProducerID: producer, ProducerEpoch: epoch,
		FirstSequence: -1, NumRecords: 1, Records: record.AppendTo(nil),
	}
	encoded := batch.AppendTo(nil)
	batch.Length = int32(len(encoded) - batchPrefixSize)
	batch.CRC = int32(crc32.Checksum(encoded[batchChecksumEnd:], castagnoli))
	l.nextOffset++

	index := make([]byte, indexEntrySize)
	index[0], index[1] = formatVersion, byte(crc32.Checksum(index[2:], castagnoli))
	if err := appendFile(segment+segmentSuffix, batch.AppendTo(nil)); err != nil {
		return err
	}
	return appendFile(segment+indexSuffix, index)
}

// producerEntry is the part of a producer log entry that fencing needs.
type producerEntry struct {
	Type          string `json:"type"`
	Producer      int64  `json:"pid"`
	Epoch         int16  `json:"epoch"`
	TransactionID string `json:"txid,omitempty"`
}

// fenceProducers raises the epoch of every transactional producer. One that
// outlived the broker could otherwise commit the rest of an aborted transaction,
// or take the repeat of an undone commit for a success.
func fenceProducers(path string) error {
	entries, err := readLog(path)
	if err != nil {
		return err
	}
	epochs := map[int64]int16{}
	for _, data := range entries {
		var entry producerEntry
		if err := json.Unmarshal(data, &entry); err != nil {
			return err
		}
		if _, known := epochs[entry.Producer]; known || entry.TransactionID != "" {
			epochs[entry.Producer] = entry.Epoch
		}
	}
	var fences []byte
	for producer, epoch := range epochs {
		// By two, as a request that is one epoch behind passes for a retry.
		data, err := json.Marshal(producerEntry{Type: "timeout", Producer: producer, Epoch: int16(min(int(epoch)+2, math.MaxInt16-1))})
		if err != nil {
			return err
		}
		data = append(binary.LittleEndian.AppendUint16(nil, formatVersion), data...)
		fences = binary.LittleEndian.AppendUint32(fences, uint32(len(data)))
		fences = binary.LittleEndian.AppendUint32(fences, crc32.Checksum(data, castagnoli))
		fences = append(fences, data...)
	}
	return appendFile(path, fences)
}

// readLog returns a log's entries and cuts off a torn one, which would hide all
// that is appended after it.
func readLog(path string) (entries [][]byte, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	rest := data
	for len(rest) >= entryHeaderSize {
		// The length counts from after itself and the checksum.
		end := 8 + int64(binary.LittleEndian.Uint32(rest))
		if end < entryHeaderSize || end > int64(len(rest)) {
			break
		}
		entries, rest = append(entries, rest[entryHeaderSize:end]), rest[end:]
	}
	return entries, os.Truncate(path, int64(len(data)-len(rest)))
}

func appendFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
