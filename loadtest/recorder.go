package loadtest

import (
	"maps"
	"time"
)

// sample is one finished request. Times count from the start of the arm.
type sample struct {
	due, sent, answered time.Duration
	code                int
	outcome             Outcome
	cause               string
}

// recorder folds samples into buckets and totals, and keeps none of them.
type recorder struct {
	warmup  time.Duration
	buckets []openBucket
	errors  map[string]int64

	steady, writes, lag histogram
	lastAnswer          time.Duration
	// silence is the longest that requests were open with no answer to any.
	silence time.Duration
}

type openBucket struct {
	Bucket
	latency  histogram
	expected int64 // 0 if nobody announces the requests
	answered int64
}

func (r *recorder) bucket(at time.Duration) *openBucket {
	index := int(max(at, 0) / BucketWidth)
	for len(r.buckets) <= index {
		start := time.Duration(len(r.buckets)) * BucketWidth
		r.buckets = append(r.buckets, openBucket{Bucket: Bucket{StartMS: start.Milliseconds()}})
	}
	return &r.buckets[index]
}

func (r *recorder) add(s sample) {
	b := r.bucket(s.due)
	if b.Codes == nil {
		b.Codes, b.Outcomes = map[int]int64{}, map[Outcome]int64{}
	}
	b.Codes[s.code]++
	b.Outcomes[s.outcome]++
	b.answered++
	r.lag.add(s.sent - s.due)

	if s.cause != "" {
		if r.errors == nil {
			r.errors = map[string]int64{}
		}
		r.errors[s.cause]++
	}
	if s.outcome == GeneratorError {
		return // its latency says nothing about the server
	}
	r.silence = max(r.silence, s.answered-max(r.lastAnswer, s.sent))
	r.lastAnswer = max(r.lastAnswer, s.answered)

	latency := s.answered - s.due
	b.latency.add(latency)
	switch {
	case s.due < r.warmup:
	case s.outcome == Write:
		r.writes.add(latency)
	default:
		r.steady.add(latency)
	}
}

// seal frees the histogram of a bucket that can get no more samples.
func (b *openBucket) seal() {
	if b.latency.count > 0 {
		summary := b.latency.summary()
		b.P50MS, b.P99MS, b.latency = summary.P50MS, summary.P99MS, histogram{}
	}
}

// fill gives arm the totals so far, and the buckets from the given time on.
// elapsed is how long load has been sent.
func (r *recorder) fill(arm *Arm, from, elapsed time.Duration) {
	totals := Totals{Codes: map[int]int64{}, Outcomes: map[Outcome]int64{}, Errors: maps.Clone(r.errors)}
	for i := range r.buckets {
		addCounts(totals.Codes, r.buckets[i].Codes)
		addCounts(totals.Outcomes, r.buckets[i].Outcomes)
		totals.Requests += r.buckets[i].answered
	}
	bareMeans := Unlabelled
	if totals.Codes[201]+totals.Codes[202] > 0 && totals.Outcomes[Miss]+totals.Outcomes[Early] > 0 {
		bareMeans = Hit
	}
	relabel(totals.Outcomes, bareMeans)

	arm.Buckets = []Bucket{}
	for _, open := range r.buckets[min(int(from/BucketWidth), len(r.buckets)):] {
		open.seal() // a copy
		b := open.Bucket
		b.Codes, b.Outcomes = map[int]int64{}, map[Outcome]int64{}
		addCounts(b.Codes, open.Codes)
		addCounts(b.Outcomes, open.Outcomes)
		relabel(b.Outcomes, bareMeans)
		arm.Buckets = append(arm.Buckets, b)
	}

	if elapsed > 0 {
		totals.Rate = float64(totals.Requests-totals.Outcomes[ServerError]-totals.Outcomes[GeneratorError]) / elapsed.Seconds()
	}
	if waited := totals.Outcomes[Waited]; waited > 0 {
		totals.Waited = &waited
	}
	totals.Steady, totals.Writes = r.steady.summary(), r.writes.summary()
	totals.LagP99MS = r.lag.summary().P99MS
	totals.Lagged = totals.LagP99MS > milliseconds(BucketWidth)
	arm.Totals, arm.WarmupMS = totals, r.warmup.Milliseconds()
}

func addCounts[K comparable](to, from map[K]int64) {
	for key, n := range from {
		to[key] += n
	}
}

func relabel(outcomes map[Outcome]int64, bareMeans Outcome) {
	if n := outcomes[bareOK]; n > 0 {
		outcomes[bareMeans] += n
		delete(outcomes, bareOK)
	}
}
