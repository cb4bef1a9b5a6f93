package run

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Format is the version of run.json that this build writes, and the newest it reads.
const Format = 1

// File is the name of a saved run inside its folder.
const File = "run.json"

// New returns a run that starts now, on this machine.
func New(command string, environment Environment) *Run {
	machine := fmt.Sprintf("%d CPUs, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	return &Run{Format: Format, Command: command, Started: time.Now().UTC().Truncate(time.Second), Environment: environment, Machine: machine, Arms: []Arm{}}
}

// NewFolder makes a folder under parent that is named after the present time.
func NewFolder(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	stamp := filepath.Join(parent, time.Now().Format("2006-01-02T15-04-05"))
	for n, dir := 2, stamp; ; n, dir = n+1, fmt.Sprintf("%s-%d", stamp, n) {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// WriteWhole writes a file of results. If the disk fills, it leaves no part of the file.
func WriteWhole(path string, data []byte) error {
	err := os.WriteFile(path, data, 0o644)
	if err != nil {
		_ = os.Remove(path) // It may never have been created.
	}
	return err
}

// Save writes run.json and each arm's buckets as CSV.
func (r *Run) Save(dir string) error {
	r.NameArms()
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err = WriteWhole(filepath.Join(dir, File), append(data, '\n'))
	for i := 0; i < len(r.Arms) && err == nil; i++ {
		err = WriteWhole(filepath.Join(dir, r.Arms[i].Name+".csv"), r.Arms[i].csv())
	}
	return err
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN._+-]+`)

// NameArms changes the arms' names where needed, so that each is a safe file name that no
// other arm has.
func (r *Run) NameArms() {
	taken := map[string]bool{"comparison": true}
	for i := range r.Arms {
		letters := []rune(strings.Trim(unsafeInName.ReplaceAllString(r.Arms[i].Name, "-"), ".+-"))
		base := cmp.Or(string(letters[:min(len(letters), 60)]), "arm")
		if strings.HasPrefix(base, "figure-") { // the report's own pictures
			base = "arm-" + base
		}
		name := base
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[strings.ToLower(name)], r.Arms[i].Name = true, name
	}
}

// csv returns the arm's buckets as a table, with a column for each status code seen and
// for each outcome. Unknown figures are left empty.
func (a Arm) csv() []byte {
	codes := slices.Sorted(maps.Keys(a.Totals.Codes))
	header := []string{"start_ms"}
	for _, code := range codes {
		header = append(header, "code_"+strconv.Itoa(code))
	}
	for _, outcome := range Outcomes {
		header = append(header, string(outcome))
	}
	var out bytes.Buffer
	table := csv.NewWriter(&out)
	_ = table.Write(append(header, "p50_ms", "p99_ms", "origin_loads", "loads_in_flight", "outdated_reads")) // Writing to memory cannot fail.

	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	ifKnown := func(known bool, text string) string {
		if known {
			return text
		}
		return ""
	}
	for _, b := range a.Buckets {
		row := []string{count(b.StartMS)}
		for _, code := range codes {
			row = append(row, count(b.Codes[code]))
		}
		for _, outcome := range Outcomes {
			row = append(row, count(b.Outcomes[outcome]))
		}
		inside := a.Totals.OriginLoads != nil
		_ = table.Write(append(row, ifKnown(b.P99MS > 0, plainNumber(b.P50MS)), ifKnown(b.P99MS > 0, plainNumber(b.P99MS)),
			ifKnown(inside, count(b.Loads)), ifKnown(inside, count(b.InFlight)), ifKnown(inside, count(b.Outdated))))
	}
	table.Flush()
	return out.Bytes()
}
