package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"sync/atomic"
	"time"
)

// Options say how to read logs. The zero value keeps every request.
type Options struct {
	// Match keeps only the keys that it matches. Its first group, if it has one,
	// then replaces the key.
	Match *regexp.Regexp
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress, if set, is kept up to date.
	Progress *Progress
}

// Progress counts the files' bytes, as they are on disk. Total is 0 for a pipe.
type Progress struct{ Done, Total atomic.Int64 }

// entry is a request as a file spells it.
type entry struct {
	target []byte
	at     time.Duration // since 1970
	write  bool
	bytes  int64 // of the answer, or 0
}

// reader gathers the entries of every file into a Log.
type reader struct {
	log      *Log
	subTicks bool // some time is not a whole second

	// The rest is about the file being read.
	fileName string
	line     int64
	requests int64
	junk     int64
	whyJunk  string // a junk line, with its fault
	err      error
}

// Read reads the files at paths, which may differ in format, into one Log.
func Read(ctx context.Context, paths []string, options Options) (_ *Log, err error) {
	if options.Progress == nil {
		options.Progress = &Progress{}
	}
	if err := checkPaths(paths, options.Progress); err != nil {
		return nil, err
	}
	names, err := newScratch()
	if err != nil {
		return nil, err
	}
	requests, err := newScratch()
	if err != nil {
		return nil, errors.Join(err, names.close())
	}
	r := &reader{log: &Log{keys: newKeyTable(options.Match, names), spool: &spool{file: requests}}}
	defer func() {
		if err != nil {
			_ = r.log.Close() // The first failure is the one to tell.
		}
	}()
	for _, path := range paths {
		*r = reader{log: r.log, subTicks: r.subTicks, fileName: fileName(path)}
		if err := r.readFile(ctx, path, options); err != nil {
			return nil, fmt.Errorf("%s: %w", r.fileName, err)
		}
	}
	if err := r.finish(len(paths)); err != nil {
		return nil, err
	}
	return r.log, nil
}

func (r *reader) readFile(ctx context.Context, path string, options Options) error {
	in, err := open(ctx, path, options)
	if err != nil {
		return err
	}
	defer in.close()
	format, err := detect(in.start, options.Match != nil)
	if err != nil || format == nil {
		return err
	}
	if len(r.log.Formats) > 0 && format.timed != r.log.Timed {
		return errors.New("some of the files have times and some have none, so their requests cannot be put in order")
	}
	if r.log.Timed = format.timed; !slices.Contains(r.log.Formats, format.name) {
		r.log.Formats = append(r.log.Formats, format.name)
	}
	if format.parse == nil {
		err = r.readGob(in)
	} else {
		err = r.readLines(in, format)
	}
	if err != nil {
		return err
	}
	if r.junk > r.requests {
		return fmt.Errorf("%d of its first %d lines cannot be read as %s, such as %s", r.junk, r.line, format.name, r.whyJunk)
	}
	return r.log.spool.endFile()
}

// hopeless reports whether reading on would be a waste of time.
func (r *reader) hopeless() bool {
	const plenty = 100_000
	return r.err != nil || r.junk > max(r.requests, plenty)
}

func (r *reader) skip(line []byte, fault error) {
	// The first may be a title. A later one is more like the rest, if the file fails.
	if r.junk++; bits.OnesCount64(uint64(r.junk)) == 1 {
		r.whyJunk = fmt.Sprintf("line %d (%v): %s", r.line, fault, excerpt(line))
	}
	if r.log.Skipped++; r.log.Skipped == 1 {
		r.log.FirstSkipped = r.fileName + ", " + r.whyJunk
	}
}

var errLongKey = fmt.Errorf("its key is over %d KiB", MaxKeyBytes>>10)

func (r *reader) add(e entry) {
	if len(e.target) > MaxKeyBytes {
		r.skip(e.target, errLongKey)
		return
	}
	log := r.log
	r.requests++
	key, kept := log.keys.find(e.target, r.line)
	switch {
	case !kept:
		log.Unmatched++
		return
	case e.write:
		log.Writes++
	default:
		log.Reads++
		log.keys.largest[key] = max(log.keys.largest[key], uint32(min(e.bytes, math.MaxUint32)))
	}
	r.subTicks = r.subTicks || e.at%time.Second != 0
	if err := log.spool.add(Request{e.at, key, e.write}); err != nil {
		r.err = err
	} else if log.Len() > MaxRequests || log.Keys() > MaxKeys {
		r.err = fmt.Errorf("the limit is %d requests for %d keys: take a shorter log, or a part of it with --match", MaxRequests, MaxKeys)
	}
}

func (r *reader) finish(files int) error {
	log := r.log
	switch {
	case log.Len() == 0 && log.Unmatched > 0:
		return fmt.Errorf("--match matches none of the %d requests' keys", log.Unmatched)
	case log.Len() == 0 && files == 1:
		return fmt.Errorf("%s: it holds no requests", r.fileName)
	case log.Len() == 0:
		return errors.New("the files hold no requests")
	}
	if first, last := log.spool.finish(); log.Timed {
		log.Start, log.Span = time.Unix(0, int64(first)).UTC(), last-first
		if !r.subTicks {
			log.Tick = time.Second
		}
	}
	return log.keys.finish()
}
