package trace

import (
	"cmp"
	"context"
	"errors"
	"io"
)

// readAhead is a pipe with a few buffers, so that its two ends work at once.
type readAhead struct {
	ctx          context.Context
	full, spare  chan []byte
	buffer, rest []byte // rest is the unread part of buffer
	err          error  // set before full is closed
}

func newReadAhead(ctx context.Context) *readAhead {
	const buffers = 4
	r := &readAhead{ctx: ctx, full: make(chan []byte, buffers), spare: make(chan []byte, buffers)}
	for range buffers {
		r.spare <- make([]byte, 256<<10)
	}
	return r
}

func (r *readAhead) fill(from io.Reader, err error) {
	defer close(r.full)
	for r.err = err; r.err == nil; {
		select {
		case buffer := <-r.spare:
			var n int
			n, r.err = io.ReadFull(from, buffer[:cap(buffer)])
			r.full <- buffer[:n]
		case <-r.ctx.Done():
			r.err = r.ctx.Err()
		}
	}
	if errors.Is(r.err, io.ErrUnexpectedEOF) { // The last buffer is only partly full.
		r.err = io.EOF
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.buffer != nil {
			r.spare <- r.buffer
		}
		select {
		case r.buffer = <-r.full:
			if r.rest = r.buffer; r.buffer == nil {
				return 0, cmp.Or(r.ctx.Err(), r.err)
			}
		case <-r.ctx.Done():
			r.buffer = nil
			return 0, r.ctx.Err()
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
