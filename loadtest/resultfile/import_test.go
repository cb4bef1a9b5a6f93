package resultfile

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/text/encoding/unicode"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

// encoded is a slow load and two hits, in the order in which they ended.
func encoded(t testing.TB, newEncoder func(io.Writer) vegeta.Encoder) string {
	var file strings.Builder
	encode, began := newEncoder(&file), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, result := range []vegeta.Result{
		{Code: 200, Timestamp: began.Add(110 * time.Millisecond), Latency: time.Millisecond, Headers: http.Header{"X-Cache": {"hit"}}},
		{Code: 200, Timestamp: began.Add(120 * time.Millisecond), Latency: time.Millisecond, Headers: http.Header{"X-Cache": {"hit"}}},
		{Code: 201, Timestamp: began, Latency: 500 * time.Millisecond, Headers: http.Header{"X-Cache": {"bypass"}}},
	} {
		result.Method, result.URL = "GET", "http://a.test/?key=secret"
		testbed.Must(t, encode(&result))
	}
	return file.String()
}

func resultFiles(t testing.TB) map[string]string {
	json, csv := encoded(t, vegeta.NewJSONEncoder), encoded(t, vegeta.NewCSVEncoder)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(json)
	testbed.Must(t, err)
	return map[string]string{
		"gob": encoded(t, vegeta.NewEncoder), "JSON": json, "CSV": csv,
		"JSON in UTF-16":        utf16,
		"JSON with no last end": strings.TrimSpace(json),
		"JSON with blank lines": "\n" + strings.ReplaceAll(json, "\n", "\n\n"),
		"CSV from Windows":      "\ufeff" + strings.ReplaceAll(csv, "\n", "\r\n"),
	}
}

func openText(t *testing.T, text string) ([]*run.Run, error) {
	path := filepath.Join(t.TempDir(), "results")
	testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return Open(path)
}

func TestOpenReadsVegetasResults(t *testing.T) {
	for name, text := range resultFiles(t) {
		t.Run(name, func(t *testing.T) {
			runs, err := openText(t, text)
			testbed.Must(t, err)
			arm := runs[0].Arms[0]
			testbed.Equal(t, "buckets", len(arm.Buckets), 2)
			testbed.Equal(t, "their outcomes", fmt.Sprint(arm.Buckets[0].Outcomes, arm.Buckets[1].Outcomes), "map[bypass:1] map[hit:2]")
			testbed.Equal(t, "the URL", arm.URL, "http://a.test/?key=REDACTED")
			testbed.Equal(t, "origin loads", arm.Totals.OriginLoads, nil)
		})
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	files := resultFiles(t)
	cut := func(text string) string { return text[:len(text)-30] }
	for _, row := range []struct{ text, complaint string }{
		{"", "it is empty"},
		{"some notes\n", "neither a saved run nor"},
		{strings.ReplaceAll(files["CSV"], ",", ";"), "12 comma-separated columns"},
		{cut(files["gob"]), "cut off or damaged at result 3"},
		{cut(files["JSON"]), "cut off or damaged at result 3"},
		{cut(files["CSV"]), "cut off or damaged at result 3"},
		{files["CSV"][:len(files["CSV"])-5], "cut off or damaged at result 3"},
		{strings.Replace(files["JSON"], "2024", "2025", 1), "of up to 6h"},
		{`{"name": "x"}`, `no "format"`},
		{`{"format": 1}`, "no arms"},
		{`{"format": 1, "arms": [{}` + strings.Repeat(",{}", run.MaxArms) + `]}`, "may have up to 64"},
		{`{"format": 1, "arms": [{"buckets": [{"start_ms": 100}, {"start_ms": 0}]}]}`, "out of order"},
	} {
		_, err := openText(t, row.text)
		testbed.Contains(t, fmt.Sprint(err), row.complaint)
	}
}

// Older versions had fewer fields, so their gob opens with another byte.
func TestOpenReadsTheGobOfOlderVegetas(t *testing.T) {
	type Result struct {
		Code              uint16
		Timestamp         time.Time
		Latency           time.Duration
		BytesOut, BytesIn uint64
		Error             string
	}
	var file bytes.Buffer
	testbed.Must(t, gob.NewEncoder(&file).Encode(Result{Code: 200, Timestamp: time.Unix(1.5e9, 0), Latency: time.Millisecond}))
	testbed.Equal(t, "it opens as today's does", file.Bytes()[0] == 0xff, false)
	runs, err := openText(t, file.String())
	testbed.Must(t, err)
	testbed.Equal(t, "codes", fmt.Sprint(runs[0].Arms[0].Totals.Codes), "map[200:1]")
}

func TestHoursWithoutResultsCostNothing(t *testing.T) {
	var file strings.Builder
	encode := vegeta.NewJSONEncoder(&file)
	for attack := range maxImportedArms {
		for _, at := range []time.Duration{run.MaxDuration, 0} {
			testbed.Must(t, encode(&vegeta.Result{Attack: fmt.Sprint(attack), Code: 200, Timestamp: time.Unix(1.5e9, 0).Add(at), Latency: time.Second}))
		}
	}
	runs, err := openText(t, file.String())
	testbed.Must(t, err)
	for _, arm := range runs[0].Arms {
		testbed.Equal(t, "buckets", len(arm.Buckets), 2)
		testbed.Equal(t, "the last has its latency", arm.BucketAt(run.MaxDuration).P99MS, 1000)
	}
}

func TestEachRunGetsALabelOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"old/first", "old/best", "new/best"} {
		testbed.Must(t, (&run.Run{Format: run.Format, Arms: []run.Arm{{Name: "simple"}}}).Save(filepath.Join(dir, folder)))
	}
	_, names, err := OpenAll([]string{filepath.Join(dir, "old"), filepath.Join(dir, "new", "best", run.File)})
	testbed.Must(t, err)
	testbed.Equal(t, "labels", fmt.Sprint(names), "[old/best first new/best]")
}

// Whatever can be imported can be saved and opened again, with every request in a bucket.
func FuzzImport(f *testing.F) {
	for _, text := range resultFiles(f) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		measured, err := Import("results", bytes.NewReader(file))
		if err != nil {
			return
		}
		dir := t.TempDir()
		testbed.Must(t, measured.Save(dir))
		runs, err := Open(dir)
		testbed.Must(t, err)
		for _, arm := range runs[0].Arms {
			var requests int64
			for _, bucket := range arm.Buckets {
				for _, n := range bucket.Codes {
					requests += n
				}
			}
			testbed.Equal(t, "requests in buckets", requests, arm.Totals.Requests)
		}
	})
}
