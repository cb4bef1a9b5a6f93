package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// armOf is an arm without errors, outdated reads or waiting.
func armOf(strategy string, loads int64) run.Arm {
	return run.Arm{
		Name: strategy, Strategy: strategy, Settings: new(run.DefaultSettings()),
		Workload: run.Workload{Rate: 500, Duration: 30 * time.Second, Keys: 1},
		Totals: run.Totals{
			Requests: 15_000, Outcomes: map[run.Outcome]int64{run.Hit: 15_000},
			OriginLoads: &loads, PeakLoads: new(int64(1)), Waited: new(int64), OutdatedReads: new(int64),
			Steady: run.Latency{Count: 14_000, P50MS: 0.4, P99MS: 2},
		},
		Buckets: []run.Bucket{{Outcomes: map[run.Outcome]int64{run.Hit: 50}, P50MS: 0.4, P99MS: 2}},
	}
}

func runOf(arms ...run.Arm) *run.Run {
	return &run.Run{
		Command: "stampede attack", Machine: "2 cores", Arms: arms,
		Environment: run.Environment{Redis: storage.Embedded, Database: storage.Embedded},
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// wantInOrder ignores how text is wrapped and padded.
func wantInOrder(t *testing.T, text string, wanted ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, want := range wanted {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
}

func TestWriteRun(t *testing.T) {
	dir, measured := t.TempDir(), runOf(armOf("simple", 2003), armOf("locked", 9))
	measured.Interrupted = true
	if err := WriteRun(dir, measured); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"simple.png", "locked.png", "comparison.png"} {
		if !strings.HasPrefix(read(t, dir, name), "\x89PNG") {
			t.Errorf("%s is no PNG", name)
		}
	}
	page := read(t, dir, "report.html")
	wantInOrder(t, page, "embedded", "interrupted", "2,003", "<svg", `class="how"`, "<svg", "stampede attack", "2 cores")
	if fetch := regexp.MustCompile(`src=|href="http|url\(|@import`).FindString(page); fetch != "" {
		t.Errorf("the page fetches something: %s", fetch)
	}
}

func TestAnArmCannotWriteOutsideTheFolder(t *testing.T) {
	parent := t.TempDir()
	if err := WriteRun(filepath.Join(parent, "run"), runOf(armOf("../escaped", 1))); err == nil {
		t.Error("no error")
	}
	if _, err := os.Stat(filepath.Join(parent, "escaped.png")); err == nil {
		t.Error("the picture was written")
	}
}

func findingsWith(text string) []finding.Finding {
	stampede := runOf(armOf("simple", 2003), armOf("probabilistic", 330), armOf("locked", 9))
	stampede.Experiment, stampede.Arms[0].Notes = "stampede", []string{text}
	races := runOf()
	races.Experiment, races.Values = "races", map[string]float64{text: 120}
	races.Timelines = []run.Timeline{{Title: text, Steps: []run.Step{
		{Actor: "reader", Action: "loads 100", Database: "100", Cache: "empty"},
		{Actor: text, Action: text, Database: "120", Cache: "empty"},
	}}}
	return []finding.Finding{{
		Run: stampede, Question: text, Title: "It repeats", Why: text, Strips: []string{"simple", "locked", "never-ran"},
		Claims: []finding.Claim{{ID: "burst-period", Statement: text, Article: "3 s", Measured: "4 s", Verdict: finding.Differs, Reason: "late writers"}},
	}, {
		Run: races, Title: text,
		Claims: []finding.Claim{{ID: "stale-fill", Measured: text, Verdict: finding.Reproduced}},
		Bars:   []finding.Bars{{Title: text, Bars: []finding.Bar{{Label: text, Value: 1}}}},
		Curves: []finding.Curves{{Title: text, Curves: []finding.Curve{{X: []float64{0, 1}, Y: []float64{2, 3}}}}},
	}}
}

func TestWriteFindings(t *testing.T) {
	dir, findings := t.TempDir(), findingsWith("words")
	if err := WriteFindings(dir, findings); err != nil {
		t.Fatal(err)
	}

	var claims []finding.Claim
	if err := json.Unmarshal([]byte(read(t, dir, "claims.json")), &claims); err != nil {
		t.Fatal(err)
	}
	if want := slices.Concat(findings[0].Claims, findings[1].Claims); !slices.Equal(claims, want) {
		t.Errorf("claims are %v, want %v", claims, want)
	}

	wantInOrder(t, read(t, dir, "report.html"),
		`aria-label="simple:`, `aria-label="probabilistic:`, "1 reproduced, 1 different, 0 inconclusive", `href="#races"`,
		`id="stampede"`, "It repeats", "late writers", `id="races"`, "loads 100", "<mark>120</mark>", `id="choosing"`, "2 cores")
	wantInOrder(t, read(t, dir, "races", "report.html"), "loads 100")
	wantInOrder(t, read(t, dir, "stampede", "report.html"), `aria-label="locked:`, `aria-label="probabilistic:`)

	markdown := read(t, dir, "README.md")
	pictures := regexp.MustCompile(`\]\(<?([^)>]+\.png)`).FindAllStringSubmatch(markdown, -1)
	if len(pictures) != 4 {
		t.Errorf("README.md shows %v, want the opening, strips, bars and curves", pictures)
	}
	for _, link := range pictures {
		read(t, dir, link[1])
	}
	if !strings.Contains(markdown, choosingGrid().Markdown()) {
		t.Error("README.md lacks the table for choosing")
	}
}

func TestUserTextStaysText(t *testing.T) {
	const hostile = `"><script>[x](y)|`
	dir, arm := t.TempDir(), armOf(`<script>`, 1)
	arm.Notes, arm.Marks = []string{hostile}, []run.Mark{{Label: hostile}}
	arm.Totals.Errors = map[string]int64{hostile: 1}
	if err := WriteFindings(dir, findingsWith(hostile)); err != nil {
		t.Fatal(err)
	}
	if err := (&folder{dir: dir}).create("run.html", page("run.html", runView{runOf(arm)})); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"run.html", "report.html", "races/report.html", "README.md"} {
		if content := read(t, dir, name); strings.Contains(content, "<script") || !strings.Contains(content, "&lt;script") {
			t.Errorf("%s does not show the text as text", name)
		}
	}
	if markdown := read(t, dir, "README.md"); strings.Contains(markdown, "[x]") || strings.Contains(markdown, "(y)|") {
		t.Error("README.md lets text make a link or end a cell")
	}
}

func TestChoosingHasARowForEachStrategy(t *testing.T) {
	var rows []string
	for _, profile := range cache.Profiles() {
		rows = append(rows, "| "+string(profile.Strategy)+" |")
	}
	wantInOrder(t, choosingGrid().Markdown(), rows...)
}
