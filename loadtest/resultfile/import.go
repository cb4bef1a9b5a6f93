package resultfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unique"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/run"
)

const (
	// maxImportedArms bounds the attack names in one file.
	maxImportedArms = 32
	// maxBucketsPerResult keeps the empty buckets of an attack of one request a second.
	maxBucketsPerResult = 10
	// maxResultLine bounds one line of JSON or CSV, which holds a whole body.
	maxResultLine = 256 << 20
	// peekSize is enough of a file to tell what kind it is.
	peekSize = 256
)

// importedArm holds the results of one attack name, at 24 bytes each. They cannot be
// counted as they are read: the file lists them in the order they ended, so the arm's
// start is known only at the end.
type importedArm struct {
	name, url   string
	first, last time.Time
	results     []importedResult
}

type importedResult struct {
	sentUnixNano int64
	latency      time.Duration
	ending       unique.Handle[ending]
}

type ending struct {
	code    int
	outcome run.Outcome
	cause   string
	header  string
}

// Import turns a result file of Vegeta's, in gob, JSON or CSV, into a run with
// an arm for each attack name.
func Import(path string, file io.Reader) (*run.Run, error) {
	var arms []*importedArm
	byName := map[string]*importedArm{}
	err := eachResult(file, func(result *vegeta.Result) error {
		arm := byName[result.Attack]
		if arm == nil {
			arm = &importedArm{name: result.Attack, url: run.RedactURL(result.URL), first: result.Timestamp, last: result.Timestamp}
			byName[result.Attack], arms = arm, append(arms, arm)
		}
		arm.add(result)
		if len(arms) > maxImportedArms || arm.last.Sub(arm.first) > run.MaxDuration {
			return fmt.Errorf("a file may hold up to %d attacks of up to %v each", maxImportedArms, run.MaxDuration)
		}
		return nil
	})
	if err != nil || len(arms) == 0 {
		return nil, cmp.Or(err, errNotResults)
	}
	measured := &run.Run{Format: run.Format, Started: arms[0].first.UTC(), Machine: run.Unknown, Environment: run.Environment{Redis: run.Unknown, Database: run.Unknown}}
	for _, imported := range arms {
		arm := imported.arm()
		arm.Name = cmp.Or(arm.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		measured.Arms = append(measured.Arms, arm)
	}
	measured.NameArms()
	return measured, nil
}

func (a *importedArm) add(result *vegeta.Result) {
	if result.Timestamp.Before(a.first) {
		a.first = result.Timestamp
	} else if result.Timestamp.After(a.last) {
		a.last = result.Timestamp
	}
	s := record.SampleOf(result, a.first)
	a.results = append(a.results, importedResult{result.Timestamp.UnixNano(), result.Latency, unique.Make(ending{s.Code, s.Outcome, s.Cause, s.CacheHeader})})
}

func (a *importedArm) arm() run.Arm {
	duration := a.last.Sub(a.first).Truncate(run.BucketWidth) + run.BucketWidth
	// A few results may lie hours apart, and must not cost a bucket for each 100 ms between.
	r := record.Recorder{Warmup: min(time.Second, duration/2), OmitEmpty: int(duration/run.BucketWidth) > maxBucketsPerResult*len(a.results)}
	slices.SortFunc(a.results, func(a, b importedResult) int { return cmp.Compare(a.sentUnixNano, b.sentUnixNano) })
	for _, result := range a.results {
		sent, e := time.Duration(result.sentUnixNano-a.first.UnixNano()), result.ending.Value()
		r.Add(record.Sample{Due: sent, Sent: sent, Answered: sent + result.latency, Code: e.code, Outcome: e.outcome, Cause: e.cause, CacheHeader: e.header})
		r.SealBefore(sent)
	}
	arm := run.Arm{
		Name: a.name, URL: a.url,
		Workload: run.Workload{Rate: math.Round(10*float64(len(a.results))/duration.Seconds()) / 10, Duration: duration},
		Notes:    []string{"Read from a Vegeta file, which does not say whether its generator lagged."},
	}
	r.Fill(&arm, 0, duration)
	return arm
}

var errNotResults = errors.New("it is neither a saved run nor Vegeta's results (gob, a JSON object a line, or 12 comma-separated columns with no header)")

func eachResult(file io.Reader, visit func(*vegeta.Result) error) error {
	input := bufio.NewReader(tidied(file))
	if _, err := input.Peek(1); errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	decode := vegeta.DecoderFor(input)
	if decode == nil {
		return errNotResults
	}
	for n := 1; ; n++ {
		var result vegeta.Result
		err := decode(&result)
		switch {
		case errors.Is(err, io.EOF) && result.Timestamp.IsZero():
			return nil
		case errors.Is(err, io.EOF): // The CSV decoder says that of headers that are cut off, too.
			err = io.ErrUnexpectedEOF
		case err == nil && (result.Timestamp.Unix() < 0 || result.Timestamp.Year() > 2200 || result.Latency < 0):
			err = errors.New("it has no valid timestamp and latency")
		}
		if err != nil {
			return fmt.Errorf("it is cut off or damaged at result %d: %w", n, err)
		}
		if err := visit(&result); err != nil {
			return err
		}
	}
}

// isText reports whether a file that starts so is text. Gob has zero bytes from the start.
func isText(start []byte) bool { return !bytes.Contains(start, []byte{0}) }

// tidied leaves gob as it is.
func tidied(file io.Reader) io.Reader {
	input := bufio.NewReaderSize(file, 64<<10)
	if start, _ := input.Peek(peekSize); !isText(start) {
		return input
	}
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxResultLine)
	return &tidyLines{lines: lines}
}

// withoutBOM removes a byte order mark and converts UTF-16 to UTF-8. Windows shells and
// editors save text files in those ways.
func withoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// tidyLines drops blank lines, and ends the last line with a newline. Vegeta's JSON
// decoder fails on a blank line, and silently skips a last line without a newline.
type tidyLines struct {
	lines *bufio.Scanner
	ready bytes.Buffer
}

func (t *tidyLines) Read(p []byte) (int, error) {
	for t.ready.Len() == 0 {
		if !t.lines.Scan() {
			return 0, cmp.Or(t.lines.Err(), io.EOF)
		}
		if line := bytes.TrimSpace(t.lines.Bytes()); len(line) > 0 {
			t.ready.Write(line)
			t.ready.WriteByte('\n')
		}
	}
	return t.ready.Read(p)
}
