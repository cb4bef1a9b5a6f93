package trace

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// runLength is how many requests are sorted in memory at a time.
	runLength = 512 << 10
	// A request on disk is its time, and its key with writeBit set for a write.
	recordBytes = 8 + 4
	writeBit    = 1 << 31
)

// spool is the first half of a merge sort on disk: it stores requests as sorted
// runs, which a Cursor merges. So it does not matter how far out of order lines
// are, in which order rotated files are named, or whether their times overlap.
type spool struct {
	file    *scratch
	pending []Request // their At is since 1970
	runs    []run
	ended   int // runs before this one belong to files that have ended
	size    int64
	failure atomic.Pointer[error]
}

// run is a stretch of the spool's file that is in order of time.
type run struct {
	from, to    int64 // offsets
	first, last time.Duration
	fileBegan   time.Duration // the earliest time in the run's source file
}

func (s *spool) add(request Request) error {
	if s.pending = append(s.pending, request); len(s.pending) < runLength {
		return nil
	}
	return s.endRun()
}

func (s *spool) endRun() error {
	if len(s.pending) == 0 {
		return nil
	}
	slices.SortStableFunc(s.pending, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	var record [recordBytes]byte
	for _, request := range s.pending {
		key := uint32(request.Key)
		if request.Write {
			key |= writeBit
		}
		binary.LittleEndian.PutUint64(record[:], uint64(request.At))
		binary.LittleEndian.PutUint32(record[8:], key)
		_, _ = s.file.Write(record[:])
	}
	from := s.size
	s.size += int64(len(s.pending)) * recordBytes
	s.runs = append(s.runs, run{from: from, to: s.size, first: s.pending[0].At, last: s.pending[len(s.pending)-1].At})
	s.pending = s.pending[:0]
	return scratchError(s.file.Flush())
}

func (s *spool) endFile() error {
	err := s.endRun()
	began := latest
	for _, r := range s.runs[s.ended:] {
		began = min(began, r.first)
	}
	for ; s.ended < len(s.runs); s.ended++ {
		s.runs[s.ended].fileBegan = began
	}
	return err
}

// finish puts the runs in the order that breaks ties: a log that was rotated in
// the middle of a second goes on in the newer file.
func (s *spool) finish() (first, last time.Duration) {
	slices.SortStableFunc(s.runs, func(a, b run) int { return cmp.Compare(a.fileBegan, b.fileBegan) })
	for _, r := range s.runs {
		last = max(last, r.last)
	}
	s.pending = nil
	return s.runs[0].fileBegan, last
}
