package trace

import (
	"bufio"
	"fmt"
	"os"
)

// scratch is a temporary file that is written from start to end, and then read.
// A failed write is reported by Flush.
type scratch struct {
	*bufio.Writer
	file *os.File
}

func newScratch() (*scratch, error) {
	file, err := os.CreateTemp("", "stampede-trace-")
	if err != nil {
		return nil, scratchError(err)
	}
	// Without a name it outlives no crash. Windows refuses, and close tries again.
	_ = os.Remove(file.Name())
	return &scratch{bufio.NewWriterSize(file, 256<<10), file}, nil
}

func (s *scratch) close() error {
	defer os.Remove(s.file.Name())
	return s.file.Close()
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the temporary folder failed (TMPDIR names another): %w", err)
}
