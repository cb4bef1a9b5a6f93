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
	// maxResultLine bounds one line of JSON or CSV, which holds a whole body.
	maxResultLine = 256 << 20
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
	if err != nil {
		return nil, err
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
	a.results = append(a.results, importedResult{result.Timestamp.UnixNano(), result.Latency, unique.Make(ending{s.Code, s.Outcome, s.Cause})})
}

func (a *importedArm) arm() run.Arm {
	duration := a.last.Sub(a.first).Truncate(run.BucketWidth) + run.BucketWidth
	r := record.Recorder{Warmup: min(time.Second, duration/2)}
	for _, result := range a.results {
		sent, e := time.Duration(result.sentUnixNano-a.first.UnixNano()), result.ending.Value()
		r.Add(record.Sample{Due: sent, Sent: sent, Answered: sent + result.latency, Code: e.code, Outcome: e.outcome, Cause: e.cause})
	}
	arm := run.Arm{
		Name: a.name, URL: a.url,
		Workload: run.Workload{Rate: math.Round(10*float64(len(a.results))/duration.Seconds()) / 10, Duration: duration},
		Notes:    []string{"Read from a Vegeta file, which does not say whether its generator lagged."},
	}
	r.Fill(&arm, 0, duration)
	return arm
}

func eachResult(file io.Reader, visit func(*vegeta.Result) error) error {
	decode := decoderFor(file)
	for n := 1; ; n++ {
		var result vegeta.Result
		err := decode(&result)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && (result.Timestamp.Year() < 2000 || result.Timestamp.Year() > 2200 || result.Latency < 0):
			err = errors.New("it has no valid timestamp and latency")
		}
		if err != nil && n == 1 {
			return fmt.Errorf("it is neither a saved run nor Vegeta's results (gob, a JSON object a line, or 12 comma-separated columns with no header): %w", err)
		}
		if err != nil {
			return fmt.Errorf("it is cut off or damaged at result %d: %w", n, err)
		}
		if err := visit(&result); err != nil {
			return err
		}
	}
}

// decoderFor tells the three formats apart by their first character.
func decoderFor(file io.Reader) vegeta.Decoder {
	input := bufio.NewReaderSize(file, 64<<10)
	start, _ := input.Peek(64)
	start = bytes.TrimLeft(start, " \t\r\n\"")
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxResultLine)
	switch {
	case len(start) > 0 && start[0] == '{':
		return vegeta.NewJSONDecoder(&tidyLines{lines: lines})
	case len(start) == 0 || start[0] != 0xff: // gob opens with a length that needs this marker
		return newCSVDecoder(&tidyLines{lines: lines})
	}
	return vegeta.NewDecoder(input)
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
