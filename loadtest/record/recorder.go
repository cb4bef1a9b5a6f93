// Package record turns answers and origin events into the figures of an arm.
// Its types only take data in. None of them is safe for concurrent use.
package record

import (
	"maps"
	"slices"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/run"
)

// Sample is one finished request. Its times count from the start of the arm.
type Sample struct {
	Due, Sent, Answered time.Duration
	Code                int
	Outcome             run.Outcome
	Cause               string // why it failed, or empty
	Write               bool   // it was sent as a write, whether or not it succeeded
	CacheHeader         string // the header that gave the outcome, or empty
	Outside             bool   // a write that went past the cache
}

// SampleOf describes a result of an arm that began at the given time. Vegeta
// does not know when the request was due, so Due is when it was sent.
func SampleOf(result *vegeta.Result, began time.Time) Sample {
	sent := result.Timestamp.Sub(began)
	labelled, header := outcomeFromHeaders(result.Headers, result.Latency)
	outcome, cause := classify(result, labelled)
	if cause != "" {
		header = ""
	}
	return Sample{Due: sent, Sent: sent, Answered: sent + result.Latency, Code: int(result.Code), Outcome: outcome, Cause: cause, CacheHeader: header,
		Write: isWrite(result), Outside: result.Headers[run.OutsideHeader] != nil}
}

// maxCauses bounds the causes of errors that are told apart, since one may name its key.
const maxCauses = 16

// Recorder adds samples up into buckets and totals, and keeps none of them.
type Recorder struct {
	// Warmup is how much of the start is left out of the steady latencies.
	Warmup time.Duration
	// LongestSilence is the longest time in which requests were open and none was answered.
	LongestSilence time.Duration

	// OmitEmpty leaves out the buckets in which no request was due.
	OmitEmpty bool

	buckets []openBucket // in order of time
	sealed  int          // the buckets before this one hold no histogram
	errors  map[string]int64
	headers map[string]int64

	steady, writes, lag histogram
	lastAnswer          time.Duration
}

type openBucket struct {
	run.Bucket
	latency histogram
}

func bucketIndex(at time.Duration) int { return int(max(at, 0) / run.BucketWidth) }

// place returns where in r.buckets the bucket of the given time is, or would go.
func (r *Recorder) place(at time.Duration) (index int, found bool) {
	return slices.BinarySearchFunc(r.buckets, bucketIndex(at), func(b openBucket, wanted int) int { return bucketIndex(b.Start()) - wanted })
}

func (r *Recorder) bucket(at time.Duration) *openBucket {
	if r.OmitEmpty {
		index, found := r.place(at)
		if !found {
			start := max(at, 0).Truncate(run.BucketWidth)
			r.buckets = slices.Insert(r.buckets, index, openBucket{Bucket: run.Bucket{StartMS: start.Milliseconds()}})
		}
		return &r.buckets[index]
	}
	for len(r.buckets) <= bucketIndex(at) {
		start := time.Duration(len(r.buckets)) * run.BucketWidth
		r.buckets = append(r.buckets, openBucket{Bucket: run.Bucket{StartMS: start.Milliseconds()}})
	}
	return &r.buckets[bucketIndex(at)]
}

// Add counts a sample in the bucket of the time when it was due.
func (r *Recorder) Add(s Sample) {
	b := r.bucket(s.Due)
	if b.Codes == nil {
		b.Codes, b.Outcomes = map[int]int64{}, map[run.Outcome]int64{}
	}
	b.Codes[s.Code]++
	b.Outcomes[s.Outcome]++
	r.lag.add(s.Sent - s.Due)

	if s.Cause != "" && r.errors[s.Cause] == 0 && len(r.errors) >= maxCauses {
		s.Cause = "other causes"
	}
	tally(&r.errors, s.Cause)
	tally(&r.headers, s.CacheHeader)
	if s.Outcome == run.GeneratorError {
		return // Its latency says nothing about the server.
	}
	r.LongestSilence = max(r.LongestSilence, s.Answered-max(r.lastAnswer, s.Sent))
	r.lastAnswer = max(r.lastAnswer, s.Answered)

	latency := s.Answered - s.Due
	b.latency.add(latency)
	switch {
	case s.Due < r.Warmup || s.Outside:
	case s.Write || s.Outcome == run.Write:
		r.writes.add(latency)
	default:
		r.steady.add(latency)
	}
}

// SealBefore frees the histograms of the buckets that end by the given time,
// and keeps only their percentiles. No later sample may be due in them.
func (r *Recorder) SealBefore(at time.Duration) {
	for ; r.sealed < len(r.buckets) && r.buckets[r.sealed].Start()+run.BucketWidth <= at; r.sealed++ {
		r.buckets[r.sealed].seal()
	}
}

func (b *openBucket) seal() {
	if b.latency.sketch != nil {
		summary := b.latency.summary()
		b.P50MS, b.P99MS, b.latency = summary.P50MS, summary.P99MS, histogram{}
	}
}

// Fill gives arm the totals so far, and the buckets from the given time on.
// elapsed is how long load has been sent.
func (r *Recorder) Fill(arm *run.Arm, from, elapsed time.Duration) {
	r.bucket(elapsed - 1) // The buckets reach the end even if the last ones are empty.
	totals := run.Totals{Codes: map[int]int64{}, Outcomes: map[run.Outcome]int64{}, Errors: maps.Clone(r.errors), CacheHeaders: maps.Clone(r.headers)}
	for i := range r.buckets {
		addCounts(totals.Codes, r.buckets[i].Codes)
		addCounts(totals.Outcomes, r.buckets[i].Outcomes)
	}
	for _, n := range totals.Codes {
		totals.Requests += n
	}
	// A 200 without a cache header is a hit only if this endpoint marks its misses with 201 or 202.
	bareMeans := run.Unlabelled
	if totals.Codes[201]+totals.Codes[202] > 0 && totals.Outcomes[run.Miss]+totals.Outcomes[run.Early] > 0 {
		bareMeans = run.Hit
	}
	relabel(totals.Outcomes, bareMeans)

	arm.Buckets = []run.Bucket{}
	first, _ := r.place(from)
	for _, open := range r.buckets[first:] {
		open.seal() // This seals a copy.
		b := open.Bucket
		b.Codes, b.Outcomes = map[int]int64{}, map[run.Outcome]int64{}
		addCounts(b.Codes, open.Codes)
		addCounts(b.Outcomes, open.Outcomes)
		relabel(b.Outcomes, bareMeans)
		arm.Buckets = append(arm.Buckets, b)
	}

	if elapsed > 0 {
		totals.Rate = float64(totals.Requests-totals.Outcomes[run.ServerError]-totals.Outcomes[run.GeneratorError]) / elapsed.Seconds()
	}
	if waited := totals.Outcomes[run.Waited]; waited > 0 {
		totals.Waited = &waited
	}
	totals.Steady, totals.Writes = r.steady.summary(), r.writes.summary()
	totals.LagP99MS = r.lag.summary().P99MS
	totals.Lagged = totals.LagP99MS > milliseconds(run.BucketWidth)
	arm.Totals, arm.WarmupMS = totals, r.Warmup.Milliseconds()
}

// tally counts a name, unless it is empty.
func tally(counts *map[string]int64, name string) {
	if name == "" {
		return
	}
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[name]++
}

func addCounts[K comparable](to, from map[K]int64) {
	for key, n := range from {
		to[key] += n
	}
}

func relabel(outcomes map[run.Outcome]int64, bareMeans run.Outcome) {
	if n := outcomes[bareOK]; n > 0 {
		outcomes[bareMeans] += n
		delete(outcomes, bareOK)
	}
}
