package trace

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
	"time"
	"unicode"
)

func FuzzRead(f *testing.F) {
	for _, text := range sameTraffic {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		log, err := Read(t.Context(), []string{StdinPath}, Options{Stdin: bytes.NewReader(file)})
		if err != nil {
			return
		}
		defer log.Close()
		var count int64
		var last Request
		for request := range log.Requests(t.Context()) {
			if request.At < last.At || int(request.Key) >= log.Keys() {
				t.Fatalf("%+v follows %+v", request, last)
			}
			count, last = count+1, request
		}
		names, err := log.Names([]Key{last.Key})
		if err != nil || count != log.Len() || last.At != log.Span || strings.ContainsFunc(names[0].Text+log.FirstSkipped, unicode.IsControl) {
			t.Fatalf("%d requests until %v, the last for %v (%v), in %+v", count, last.At, names, err, log)
		}
	})
}

// FuzzLine skips the files, so it tries far more lines in the same time.
func FuzzLine(f *testing.F) {
	for _, text := range sameTraffic {
		for line := range strings.Lines(text) {
			f.Add([]byte(line))
		}
	}
	table, _ := detectTable([][]byte{[]byte("date,time,method,url,bytes")})
	_ = table.parse([]byte("date,time,method,url,bytes"), nil)
	formats := []*format{webLog(), monitorLog(), vegetaJSON(), vegetaCSV(), keyList(), table}
	f.Fuzz(func(t *testing.T, line []byte) {
		for _, format := range formats {
			_ = format.parse(line, func(e entry) {
				if e.at < 0 || e.at > latest+time.Second || e.bytes < 0 {
					t.Fatalf("%s gave %+v", format.name, e)
				}
			})
		}
	})
}

func FuzzCellsAgreeWithEncodingCSV(f *testing.F) {
	f.Add(`a "quoted", cell`, "", "plain")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var line bytes.Buffer
		if want := []string{a, b, c}; csv.NewWriter(&line).WriteAll([][]string{want}) == nil {
			got := (&splitter{separator: ','}).split(line.Bytes(), maxColumns)
			for i := range want {
				if len(got) != len(want) || string(got[i]) != strings.TrimSpace(want[i]) {
					t.Fatalf("%q gave %q", line.String(), got)
				}
			}
		}
	})
}
