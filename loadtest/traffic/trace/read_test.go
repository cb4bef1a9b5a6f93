package trace

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// read saves each text as a file, and reads them together.
func read(t testing.TB, match string, texts ...string) (*Log, error) {
	t.Helper()
	var paths []string
	for _, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), "access.log"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var options Options
	if match != "" {
		options.Match = regexp.MustCompile(match)
	}
	log, err := Read(context.Background(), paths, options)
	if err == nil {
		t.Cleanup(func() { _ = log.Close() })
	}
	return log, err
}

// spell writes the requests as "1s /a", with a star for a write.
func spell(t testing.TB, log *Log) string {
	t.Helper()
	var words []string
	for request := range log.Requests(context.Background()) {
		names, err := log.Names([]Key{request.Key})
		if err != nil {
			t.Fatal(err)
		}
		words = append(words, fmt.Sprint(request.At, " ", names[0].Text, map[bool]string{true: "*"}[request.Write]))
	}
	return strings.Join(words, ", ")
}

func logLine(second int, request string) string {
	return fmt.Sprintf("203.0.113.9 - - [01/Mar/2026:09:00:%02d +0000] \"%s HTTP/1.1\" 200 512\n", second, request)
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func asUTF16(text string) string {
	out := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func asVegeta(encoder func(io.Writer) vegeta.Encoder) string {
	var out bytes.Buffer
	encode := encoder(&out)
	for i, request := range []string{"GET /a", "PUT /b", "HEAD /a"} {
		method, path, _ := strings.Cut(request, " ")
		_ = encode(&vegeta.Result{Timestamp: time.Unix(1772355600+int64(i), 0), Code: 200, Method: method, URL: "http://ann:secret@shop.example" + path, Body: []byte("x")})
	}
	return out.String()
}

var commonLog = logLine(0, "GET /a") + logLine(1, "PUT /b") + logLine(2, "HEAD /a")

// sameTraffic is the same three requests, as they may be saved.
var sameTraffic = map[string]string{
	"common": commonLog,
	"combined, with more fields": `shop:443 2001:db8::1 - ann lee [01/Mar/2026:10:00:00 +0100] "GET /a HTTP/2.0" 200 5 "-" "x [y] \"z\"" 0.003` + "\n" +
		`nginx[7]: ::1 - - [2026-03-01T09:00:01+00:00] "PUT /b HTTP/1.1" 204 - "-" "-"` + "\n" + `- - - [01/Mar/2026:04:00:02 -0500] "HEAD /a" 304 0`,
	"out of order":   logLine(2, "HEAD /a") + logLine(0, "GET /a") + logLine(1, "PUT /b"),
	"gzip":           zipped(commonLog),
	"joined gzip":    zipped(logLine(0, "GET /a")) + zipped(logLine(1, "PUT /b")+logLine(2, "HEAD /a")),
	"Windows":        "\ufeff" + strings.ReplaceAll(commonLog, "\n", "\r\n\r\n"),
	"UTF-16":         asUTF16(commonLog),
	"copytruncate":   strings.Repeat("\x00", 5000) + commonLog,
	"CSV":            "time,method,url\n1772355600,GET,/a\n1772355601,PUT,/b\n1772355602,HEAD,/a\n",
	"old Mac CSV":    "time,method,url\r1772355600000,get,/a\r1772355601000,put,/b\r1772355602000,head,/a\r",
	"spreadsheet":    "\"Request URI\";Note;Date;Time;Op\n;;;;\n\"/a\";\"x;\"\"y\"\"\";01.03.2026;09:00:00;read\n /b ;;01.03.2026;09:00:01;write\n/a;;01.03.2026;09:00:02;read\n",
	"TSV":            "host\ttimestamp\trequest\tunused\n\t2026-03-01T09:00:00Z\tGET /a HTTP/1.1\n\t2026-03-01 09:00:01\tPUT /b\n\t2026-03-01 10:00:02+01\t/a\n",
	"relative times": "t,op,key\n0.5,GET,/a\n1.5,SET,/b\nt,op,key\n2.5,GET,/a\n",
	"milliseconds":   "time_ms,method,key\n0,GET,/a\n1000,MKCOL,/b\n2000,GET,/a\n",
	"MONITOR": "OK\n1772355600.25 [0 203.0.113.9:6] \"GET\" \"/a\"\n1772355600.5 [0 unix:/r.sock] \"AUTH\" \"secret\"\n" +
		"1772355601.25 [0 lua] \"set\" \"/b\" \"x\\\"\"\n1772355602.25 [0 [::1]:6] \"hgetall\" \"/a\"\n",
	"Vegeta's gob":  asVegeta(vegeta.NewEncoder),
	"Vegeta's JSON": asVegeta(vegeta.NewJSONEncoder),
	"Vegeta's CSV":  asVegeta(vegeta.NewCSVEncoder),
}

func TestEveryFormatGivesTheSameRequests(t *testing.T) {
	for name, text := range sameTraffic {
		log, err := read(t, "", text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := spell(t, log); got != "0s /a, 1s /b*, 2s /a" || log.Skipped != 0 || log.Keys() != 2 {
			t.Errorf("%s: got %s, and skipped %q", name, got, log.FirstSkipped)
		}
	}
}

func TestKeys(t *testing.T) {
	for _, c := range []struct{ name, match, text, want string }{
		{"a list", "", "7\n 8 \nred shoes\n/page\nid\n", "0s 7, 0s 8, 0s red shoes, 0s /page, 0s id"},
		{"a list with a header", "", "Key\na,b\nc\n", "0s a,b, 0s c"},
		{"several in a command", "", "1.0 [0 lua] \"MGET\" \"a\" \"b\"\n2.0 [0 lua] \"MSET\" \"a\" \"1\" \"c\" \"2\"\n", "0s a, 0s b, 1s a*, 1s c*"},
		{"a match", `^/p/`, "/p/1\n/style\n/p/2\n", "0s /p/1, 0s /p/2"},
		{"a group", `^/p/(\d+)`, "/p/1?x=1\n/p/1/reviews\n/\n", "0s 1, 0s 1"},
		{"a group in any text", `"uri": "([^"]*)"`, `{"uri": "/a"}` + "\n" + `{"uri": "/b"}`, "0s /a, 0s /b"},
		{"a group in a query", `id=(\d+)`, "/p?id=7\n", "0s …"},
		{"private parts", "", "/s?q=ann&empty=&c2VjcmV0==\nhttp://ann:pw@host/;jsessionid=1\nlimit:203.0.113.9\nlimit:2001:db8::1\n",
			"0s /s?q=…&…&…, 0s http://…@host/;jsessionid=…, 0s limit:…, 0s limit:…"},
		{"an escaped quote", "", logLine(0, `GET /a\"b c`), `0s /a\"b c`},
	} {
		if log, err := read(t, c.match, c.text); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := spell(t, log); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestRotatedFilesInAnyOrder(t *testing.T) {
	older, newer := logLine(0, "GET /a")+logLine(2, "GET /b"), logLine(2, "PUT /b")+logLine(4, "GET /c")
	otherServer := logLine(1, "GET /x") + logLine(3, "GET /y")
	for _, files := range [][]string{{"", newer, zipped(older), otherServer}, {older, otherServer, newer}} {
		log, err := read(t, "", files...)
		if err != nil {
			t.Fatal(err)
		}
		if got := spell(t, log); got != "0s /a, 1s /x, 2s /b, 2s /b*, 3s /y, 4s /c" || log.Span != 4*time.Second || log.Tick != time.Second {
			t.Errorf("got %s over %v", got, log.Span)
		}
	}
}

func TestALogOfSeveralRunsComesBackInOrder(t *testing.T) {
	const lines = runLength + 5000
	text := []byte("time,key\n")
	for i := range lines {
		text = fmt.Appendf(text, "%d,%d\n", i*7919%1000, i%3)
	}
	log, err := read(t, "", string(text))
	if err != nil {
		t.Fatal(err)
	}
	requests := slices.Collect(log.Requests(t.Context()))
	if len(requests) != lines || !slices.IsSortedFunc(requests, func(a, b Request) int { return int(a.At - b.At) }) {
		t.Errorf("got %d requests of %d, or not in order", len(requests), lines)
	}
}

func TestJunkIsCountedAndTheFirstShown(t *testing.T) {
	log, err := read(t, "", logLine(0, "GET /a")+"\x1b[2Joops /?token=secret\n"+commonLog+logLine(3, `\x16\x03`)+logLine(4, "GET /cut")[:55])
	if err != nil {
		t.Fatal(err)
	}
	if shown := log.FirstSkipped; log.Len() != 4 || log.Skipped != 3 || !strings.Contains(shown, "line 2") || !strings.HasSuffix(shown, "�[2Joops /?token=…") {
		t.Errorf("read %d and skipped %d, first %q", log.Len(), log.Skipped, shown)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for want, files := range map[string][]string{
		"holds no requests":            {"\n\n"},
		"7 of its first 10 lines":      {commonLog + strings.Repeat("junk\n", 7)},
		"not an access log":            {strings.Repeat("2026/03/01 09:00:00 [error] open() failed\n", 3)},
		"no header names a column":     {"1772355600,/a\n1772355601,/b\n"},
		"day or the month":             {"time,key\n01/02/2026 09:00:00,a\n"},
		`name it "time"`:               {"seen,key\n2026-03-01 09:00:00,a\n"},
		"a spreadsheet's days":         {"time,key\n46082.375,a\n"},
		"its method is not":            {"op,key\nview,a\n"},
		"JSON, but not Vegeta's":       {`{"uri":"/a"}`},
		"not text":                     {"\x89PNG\x00\x01\x02"},
		"zstdcat":                      {"\x28\xb5\x2f\xfd"},
		"gzip data is cut off":         {zipped(commonLog)[:40]},
		"some of the files have times": {commonLog, "a\nb\n"},
	} {
		if _, err := read(t, "", files...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := read(t, "^/z", commonLog); err == nil || !strings.Contains(err.Error(), "none of the 3") {
		t.Errorf("a match of nothing gave %v", err)
	}
}

type endless string

func (e endless) Read(p []byte) (n int, err error) {
	for n < len(p) {
		n += copy(p[n:], e)
	}
	return n, nil
}

func TestEndlessJunkIsRefused(t *testing.T) {
	for want, junk := range map[string]endless{"cannot be read as an access log": "junk\n", "over the limit of 64 MiB": endless(strings.Repeat("x", 4096))} {
		stdin := io.MultiReader(strings.NewReader(strings.Repeat(commonLog, 400)), junk)
		if _, err := Read(t.Context(), []string{StdinPath}, Options{Stdin: stdin}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAQuietPipeCanBeInterrupted(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, commonLog)
		cancel()
	}()
	if _, err := Read(ctx, []string{StdinPath}, Options{Stdin: stdin}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPace(t *testing.T) {
	log, err := read(t, "", "a\nb\nc\n")
	if err != nil || log.Pace(4) != nil {
		t.Fatal(err)
	}
	if got := spell(t, log); got != "0s a, 250ms b, 500ms c" || log.Span != 500*time.Millisecond {
		t.Errorf("got %s over %v", got, log.Span)
	}
}

func TestSizesAsSpreadsheetsWriteThem(t *testing.T) {
	for _, size := range []string{"1158", "1158.0", `"1,158"`, "1 158", "1.158E+03"} {
		if log, err := read(t, "", "key,bytes\na,"+size+"\nb,-\n"); err != nil || log.MeanValueBytes() != 1158 {
			t.Errorf("%s gave %+v, %v", size, log, err)
		}
	}
}
