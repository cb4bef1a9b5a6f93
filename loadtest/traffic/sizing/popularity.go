package sizing

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

const hotKeys = 10

func (m model) popularity() ([]HotKey, Skew, error) {
	reads := make([]uint32, m.log.Keys())
	for request := range m.log.Requests(m.ctx) {
		if !request.Write {
			reads[request.Key]++
		}
	}
	var hottest []trace.Key
	for key, n := range reads {
		if rank := sort.Search(len(hottest), func(i int) bool { return reads[hottest[i]] < n }); rank < hotKeys && n > 0 {
			hottest = slices.Insert(hottest, rank, trace.Key(key))
			hottest = hottest[:min(len(hottest), hotKeys)]
		}
	}
	names, err := m.log.Names(hottest)
	if err != nil || len(hottest) == 0 { // The pass was cut short.
		return nil, Skew{}, err
	}
	hot := make([]HotKey, len(hottest))
	for i, key := range hottest {
		hot[i] = HotKey{Key: names[i].Text, Reads: int64(reads[key]), Line: names[i].Line}
	}
	reads = slices.DeleteFunc(reads, func(n uint32) bool { return n == 0 })
	slices.Sort(reads)
	slices.Reverse(reads)
	return hot, m.skew(reads), nil
}

// skew takes each key's reads, the most first.
func (m model) skew(ranked []uint32) Skew {
	var top int64
	for _, n := range ranked[:(len(ranked)+99)/100] {
		top += int64(n)
	}
	repeated := sort.Search(len(ranked), func(i int) bool { return ranked[i] == 1 })
	skew := Skew{TopPercent: m.ratio(top), ReadOnce: 1 - float64(repeated)/float64(len(ranked))}

	// Zipf's law is a straight line on log scales. The ranks are spaced evenly on
	// that scale, or the long tail alone would set the slope.
	var ranks, counts []float64
	for rank := 1; rank <= repeated; rank += 1 + rank/4 {
		ranks, counts = append(ranks, math.Log(float64(rank))), append(counts, math.Log(float64(ranked[rank-1])))
	}
	if len(ranks) > 1 {
		_, slope := stat.LinearRegression(ranks, counts, nil, false)
		skew.Zipf = math.Round(100*math.Abs(slope)) / 100
	}
	return skew
}
