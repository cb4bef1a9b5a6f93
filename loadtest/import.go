package loadtest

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

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stampede/stampede/storage"
)

const (
	// maxImportedArms bounds the attack names in one file.
	maxImportedArms = 32
	// maxResultLine bounds one line of JSON or CSV, which holds a whole body.
	maxResultLine = 256 << 20
)

// importedArm is the results of one attack name.
type importedArm struct {
	name, url   string
	first, last time.Time
	count       int
	recorder    recorder
}

// Import turns a result file of Vegeta's, in gob, JSON or CSV, into a run with
// an arm for each attack name. It reads the file twice, since results come in
// the order they ended and the first to begin may be anywhere.
func Import(path string, file io.ReadSeeker) (*Run, error) {
	var arms []*importedArm
	byName := map[string]*importedArm{}
	err := eachResult(file, func(result *vegeta.Result) error {
		arm := byName[result.Attack]
		if arm == nil {
			arm = &importedArm{name: result.Attack, url: RedactURL(result.URL), first: result.Timestamp, last: result.Timestamp}
			byName[result.Attack], arms = arm, append(arms, arm)
		}
		if result.Timestamp.Before(arm.first) {
			arm.first = result.Timestamp
		} else if result.Timestamp.After(arm.last) {
			arm.last = result.Timestamp
		}
		arm.count++
		if len(arms) > maxImportedArms || arm.last.Sub(arm.first) > MaxDuration {
			return fmt.Errorf("a file may hold up to %d attacks of up to %v each", maxImportedArms, MaxDuration)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, arm := range arms {
		arm.recorder.warmup = min(time.Second, arm.duration()/2)
	}
	err = eachResult(file, func(result *vegeta.Result) error {
		arm := byName[result.Attack]
		if arm == nil || result.Timestamp.After(arm.last) {
			return errors.New("the file changed while it was read")
		}
		sent := result.Timestamp.Sub(arm.first)
		s := sample{due: sent, sent: sent, answered: sent + result.Latency, code: int(result.Code)}
		s.outcome, s.cause = classify(result)
		arm.recorder.add(s)
		return nil
	})

	run := &Run{Format: Format, Started: arms[0].first.UTC(), Machine: Unknown, Environment: storage.Environment{Redis: Unknown, Database: Unknown}}
	for _, imported := range arms {
		duration := imported.duration()
		arm := Arm{
			Name: cmp.Or(imported.name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), URL: imported.url,
			Workload: Workload{Rate: math.Round(10*float64(imported.count)/duration.Seconds()) / 10, Duration: duration},
			Notes:    []string{"Read from a Vegeta file, which does not say whether its generator lagged."},
		}
		imported.recorder.fill(&arm, 0, duration)
		run.Arms = append(run.Arms, arm)
	}
	run.nameArms()
	return run, err
}

func (a *importedArm) duration() time.Duration {
	return a.last.Sub(a.first).Truncate(BucketWidth) + BucketWidth
}

func eachResult(file io.ReadSeeker, visit func(*vegeta.Result) error) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decode := decoderFor(file)
	for n := 1; ; n++ {
		var result vegeta.Result
		err := decode(&result)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && (result.Timestamp.Year() < 2000 || result.Latency < 0):
			err = errors.New("it has no valid timestamp and latency")
		}
		if err != nil && n == 1 {
			return fmt.Errorf("it is neither a saved run nor Vegeta's gob, JSON or CSV results: %w", err)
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
	input := bufio.NewReaderSize(withoutBOM(file), 64<<10)
	start, _ := input.Peek(64)
	start = bytes.TrimLeft(start, " \t\r\n\"")
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxResultLine)
	switch {
	case len(start) > 0 && start[0] == '{':
		return vegeta.NewJSONDecoder(&tidyLines{lines: lines})
	case len(start) == 0 || start[0] != 0xff: // gob opens with a length that needs this marker
		return vegeta.NewCSVDecoder(&tidyLines{lines: lines})
	}
	return vegeta.NewDecoder(input)
}

// withoutBOM undoes what Windows shells and editors do to text files.
func withoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// tidyLines drops blank lines and ends every line. Vegeta's JSON decoder fails
// on the former, and silently skips a last line that has no end.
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
