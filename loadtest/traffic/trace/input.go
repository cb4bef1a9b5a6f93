package trace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// StdinPath is the path that stands for standard input.
const StdinPath = "-"

// sampleBytes is how much of a file's start decides its format.
const sampleBytes = 1 << 20

func fileName(path string) string {
	if path == StdinPath {
		return "standard input"
	}
	return path
}

// checkPaths finds a mistyped path before the files ahead of it are read.
func checkPaths(paths []string, progress *Progress) error {
	var seen []os.FileInfo
	var total int64
	sized := !slices.Contains(paths, StdinPath)
	for _, path := range paths {
		if path == StdinPath {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		case info.IsDir():
			return fmt.Errorf("%s is a folder: name the logs in it", path)
		case slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
			return fmt.Errorf("%s is named twice, which would count its requests twice", path)
		}
		seen, total, sized = append(seen, info), total+info.Size(), sized && info.Mode().IsRegular()
	}
	if sized {
		progress.Total.Store(total)
	}
	return nil
}

// input is a file's content, unpacked and as UTF-8.
type input struct {
	*bufio.Reader
	start []byte // the first sampleBytes, valid until the first read
	close func()
}

// open unpacks a file in a goroutine of its own. That takes a second core, and
// lets ctx end a read from a pipe that has gone quiet.
func open(ctx context.Context, path string, options Options) (*input, error) {
	source := io.NopCloser(options.Stdin)
	if path != StdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		source = file
	}
	ctx, cancel := context.WithCancel(ctx)
	ahead := newReadAhead(ctx)
	go func() {
		defer source.Close()
		ahead.fill(unpack(counting{source, options.Progress}))
	}()
	in := &input{Reader: bufio.NewReaderSize(ahead, sampleBytes), close: cancel}
	var err error
	if in.start, err = in.Peek(sampleBytes); err != nil && !errors.Is(err, io.EOF) {
		cancel()
		return nil, err
	}
	return in, nil
}

var errDamagedGzip = errors.New("its gzip data is cut off or damaged")

func unpack(source io.Reader) (io.Reader, error) {
	content := bufio.NewReaderSize(source, 256<<10)
	if magic, _ := content.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, errDamagedGzip
		}
		content = bufio.NewReaderSize(gzipErrors{unzipped}, 256<<10)
	}
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop)), nil
}

type gzipErrors struct{ io.Reader }

func (g gzipErrors) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %v", errDamagedGzip, err) //nolint:errorlint // Its unexpected EOF must not pass for a cut-off last record.
	}
	return n, err
}

type counting struct {
	io.Reader
	progress *Progress
}

func (c counting) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.progress.Done.Add(int64(n))
	return n, err
}
