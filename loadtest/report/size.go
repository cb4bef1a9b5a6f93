package report

import (
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/traffic/sizing"
	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// SizeChartFile is the name of the chart that WriteSize draws.
const SizeChartFile = "size.png"

// WriteSize writes into dir the chart and report.html of a sizing.
func WriteSize(dir string, result *sizing.Result) error {
	out, v := &folder{dir: dir}, sizeView{result}
	out.write(SizeChartFile, chart.Sweeps(v.Heading(), v.footer(), 440, v.sweeps()...).PNG)
	out.write(pageFile, page("size.html", v))
	return out.err
}

// PrintSize prints a sizing for a terminal, with the advice last.
func PrintSize(w io.Writer, result *sizing.Result) {
	v := sizeView{result}
	var parts []string
	for _, facts := range [][]string{v.Facts(), v.Notes()} {
		if len(facts) > 0 {
			parts = append(parts, paragraph(strings.Join(facts, " ")))
		}
	}
	for _, table := range v.Tables() {
		parts = append(parts, paragraph(table.Title+":")+table.Grid.terminal())
	}
	if advice := v.Advice; advice != nil {
		parts = append(parts, paragraph("Recommended: "+v.Heading()+".")+paragraph(advice.Reason+" "+v.Memory()),
			advice.Config+"\n", paragraph(v.Checking())+advice.Check.Command+"\n")
	} else {
		parts = append(parts, paragraph("No recommendation. "+v.WhyNoAdvice))
	}
	_, _ = fmt.Fprintln(w, strings.Join(parts, "\n")) // The figures are saved whether or not anybody reads this.
}

// sizeView puts a sizing into words, for the page and the terminal alike.
type sizeView struct{ *sizing.Result }

func (v sizeView) Heading() string {
	if v.Advice == nil {
		return "This log supports no recommendation"
	}
	cache := mebibytes(v.Advice.MemoryBytes) + " of memory"
	if v.Advice.TTL > 0 {
		cache = "TTL " + duration(v.Advice.TTL) + " and " + cache
	}
	heading := cache + ", for " + sizing.Percent(v.Advice.HitRatio) + " hits"
	if v.Advice.OverCapacity {
		heading += ", but the database is too small for the peak"
	}
	return heading
}

func (v sizeView) Facts() []string {
	facts := []string{
		fmt.Sprintf("%s and %s (%s) of %s, read as %s.", chart.Count(v.Reads, "read"), chart.Count(v.Writes, "write"),
			sizing.Percent(float64(v.Writes)/float64(v.Reads+v.Writes)), chart.Count(int64(v.Keys), "key"), strings.Join(v.Formats, " and ")),
		fmt.Sprintf("The hottest 1%% of the keys get %s of the reads (Zipf %v), and %s are read only once.",
			sizing.Percent(v.Skew.TopPercent), v.Skew.Zipf, sizing.Percent(v.Skew.ReadOnce)),
	}
	if v.Timing == nil {
		return append(facts, "The log has no times.")
	}
	t := v.Timing
	return append(facts,
		fmt.Sprintf("Over %s the rate is %s a second, and %s in the peak second.", roughly(t.Span), chart.Number(t.Rate), humanize.Comma(t.PeakRate)),
		fmt.Sprintf("The busiest window of %s, from %s, has %s.", roughly(t.Busiest.Length), v.when(t.Busiest.After), chart.Count(t.Busiest.Requests, "request")),
		fmt.Sprintf("With a load time of %s, the widest stampede to expect is %s at once, for the key %s at %s.",
			duration(v.LoadTime), chart.Count(t.Stampede.Reads, "load"), t.Stampede.Key, v.when(t.Stampede.After)))
}

func (v sizeView) when(after sizing.Seconds) string {
	if start := v.Timing.Start; start.Year() > 1970 { // Earlier times count from the log's own start.
		return start.Add(after.Duration()).Format("2006-01-02 15:04:05 UTC")
	}
	return roughly(after) + " into the log"
}

func (v sizeView) Notes() (notes []string) {
	if v.SkippedLines > 0 {
		notes = append(notes, chart.Count(v.SkippedLines, "line")+" could not be read.")
	}
	if v.Unmatched > 0 {
		notes = append(notes, "--match left out "+chart.Count(v.Unmatched, "request")+".")
	}
	if slices.Contains(v.Formats, trace.MonitorFormat) && v.Writes > 0 {
		notes = append(notes, "MONITOR cannot tell a write from a SET that fills a cache. Each such fill counts as one miss too many.")
	}
	if slices.ContainsFunc(v.ByEntries, func(p sizing.SizePoint) bool { return p.Sampled }) {
		notes = append(notes, "Hit ratios with a ~ are estimated from a sample of the log.")
	}
	return notes
}

func (v sizeView) Memory() string {
	return fmt.Sprintf("A value is %s (%s; --value-size sets it), so each instance needs %s, and Redis about %s.",
		humanize.IBytes(uint64(v.Value.Bytes)), v.Value.Basis, mebibytes(v.Advice.MemoryBytes), mebibytes(v.Advice.RedisBytes))
}

func (v sizeView) Checking() string {
	check := v.Advice.Check
	return fmt.Sprintf("To check it, replay the log through a real cache. It takes %s, and should hit about %s:", roughly(check.Takes), sizing.Percent(check.HitRatio))
}

type titledGrid struct {
	Title string
	Grid  grid
}

func (v sizeView) Tables() []titledGrid {
	hot := grid{Header: []string{"Key", "Reads", "Share", "First line"}, Numeric: true}
	for _, key := range v.HotKeys {
		hot.Rows = append(hot.Rows, []string{key.Key, humanize.Comma(key.Reads), sizing.Percent(float64(key.Reads) / float64(v.Reads)), humanize.Comma(key.Line)})
	}
	byTTL := grid{Header: []string{"TTL", "Hit ratio", "Loads per s", "Peak loads"}, Numeric: true}
	for _, p := range v.ByTTL {
		byTTL.Rows = append(byTTL.Rows, []string{duration(p.TTL), sizing.Percent(p.HitRatio), chart.Number(p.LoadRate), humanize.Comma(p.PeakLoads)})
	}
	bySize := grid{Header: []string{"Entries", "Memory", "LRU hits", "Our hits"}, Numeric: true}
	for _, p := range v.ByEntries {
		ours := sizing.Percent(p.HitRatio)
		if p.Sampled {
			ours = "~" + ours
		}
		bySize.Rows = append(bySize.Rows, []string{humanize.Comma(int64(p.Entries)), humanize.IBytes(uint64(p.Bytes)), sizing.Percent(p.LRUHitRatio), ours})
	}
	return slices.DeleteFunc([]titledGrid{
		{"The hottest keys", hot}, {"By TTL, with unlimited memory", byTTL}, {"By memory, with no TTL", bySize},
	}, func(t titledGrid) bool { return len(t.Grid.Rows) == 0 })
}

// Charts are the sweeps one by one, so that a narrow page can stack them.
func (v sizeView) Charts() (charts []template.HTML) {
	for _, sweep := range v.sweeps() {
		charts = append(charts, chart.Sweeps("", "", pageFigureWidth, sweep).SVG())
	}
	return charts
}

func (v sizeView) sweeps() []chart.Sweep {
	byTTL := chart.Sweep{Title: "What a longer TTL buys", Caption: "Hit ratio with unlimited memory", Setting: "TTL",
		Best: v.BestHitRatio, Lines: []chart.SweepLine{{Label: "any cache"}}}
	for _, p := range v.ByTTL {
		byTTL.Values, byTTL.Names = append(byTTL.Values, float64(p.TTL)), append(byTTL.Names, duration(p.TTL))
		byTTL.Lines[0].Ratios = append(byTTL.Lines[0].Ratios, p.HitRatio)
	}
	bySize := chart.Sweep{Title: "What more memory buys", Caption: "Hit ratio with no TTL", Setting: "Entries of " + humanize.IBytes(uint64(v.Value.EntryBytes)),
		Best: v.BestHitRatio, Lines: []chart.SweepLine{{Label: "our local cache"}, {Label: "LRU"}}}
	for _, p := range v.ByEntries {
		bySize.Values, bySize.Names = append(bySize.Values, float64(p.Entries)), append(bySize.Names, humanize.Comma(int64(p.Entries)))
		bySize.Lines[0].Ratios, bySize.Lines[1].Ratios = append(bySize.Lines[0].Ratios, p.HitRatio), append(bySize.Lines[1].Ratios, p.LRUHitRatio)
	}
	if advice := v.Advice; advice != nil {
		byTTL.Chosen, byTTL.ChosenName = float64(advice.TTL), "recommended: "+duration(advice.TTL)
		bySize.Chosen, bySize.ChosenName = float64(advice.Entries), "recommended: "+humanize.Comma(int64(advice.Entries))
	}
	if len(v.ByTTL) == 0 {
		return []chart.Sweep{bySize}
	}
	return []chart.Sweep{byTTL, bySize}
}

func (v sizeView) footer() string {
	footer := fmt.Sprintf("Computed from %s and %s of %s", chart.Count(v.Reads, "read"), chart.Count(v.Writes, "write"), chart.Count(int64(v.Keys), "key"))
	if v.Timing != nil {
		footer += " over " + roughly(v.Timing.Span)
	}
	return footer + ", from a cold start. A write drops its key."
}

func duration(s sizing.Seconds) string { return sizing.Duration(s.Duration()) }

func roughly(s sizing.Seconds) string {
	unit := time.Millisecond
	if d := s.Duration(); d >= time.Hour {
		unit = time.Minute
	} else if d >= time.Second {
		unit = time.Second
	}
	return sizing.Duration(s.Duration().Round(unit))
}

func mebibytes(bytes int64) string { return humanize.Comma(bytes>>20) + " MiB" }
