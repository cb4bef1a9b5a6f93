package loadtest

import (
	"math"
	"math/rand/v2"
	"net/http"
	"sort"
	"strconv"
	"sync"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// firstAbsentID is far past the catalogue's ids.
const firstAbsentID = 1_000_000_000_000

// requests draws a workload's requests, the same ones for the same seed.
type requests struct {
	bases  []string // one per instance, each ending in a slash
	header http.Header

	mu         sync.Mutex
	workload   Workload
	random     *rand.Rand
	popularity []float64 // cumulative, by rank
	drawn      int64
	reads      float64
	dead       map[int]bool // instances that get no more requests
}

func newRequests(w Workload, bases []string, header http.Header) *requests {
	r := &requests{bases: bases, header: header, workload: w, random: rand.New(rand.NewPCG(w.Seed, 0)), dead: map[int]bool{}}
	total := 0.0
	for rank := 1; rank <= w.Keys; rank++ {
		total += math.Pow(float64(rank), -w.Zipf)
		r.popularity = append(r.popularity, total)
	}
	return r
}

// next is a vegeta.Targeter. Instances take turns.
func (r *requests) next(target *vegeta.Target) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &r.workload
	r.drawn++
	for r.dead[int(r.drawn)%len(r.bases)] {
		r.drawn++
	}
	rank := sort.SearchFloat64s(r.popularity, r.random.Float64()*r.popularity[w.Keys-1])
	id := w.FirstID() + int64(rank)

	target.Method, target.Header = http.MethodGet, r.header
	switch {
	case r.random.Float64() < w.Writes:
		target.Method = http.MethodPut
		target.Body = []byte(`{"price_cents":` + strconv.Itoa(100+r.random.IntN(9900)) + `}`)
	case !r.absentIsDue():
	case w.AbsentKeys > 0:
		id = firstAbsentID + r.random.Int64N(int64(w.AbsentKeys))
	default:
		id = firstAbsentID + r.drawn
	}
	target.URL = r.bases[int(r.drawn)%len(r.bases)] + strconv.FormatInt(id, 10)
	return nil
}

// absentIsDue spaces absent ids evenly. Drawn by chance, a share of 1% would be
// off by a tenth in a short run.
func (r *requests) absentIsDue() bool {
	r.reads++
	return math.Floor(r.reads*r.workload.Absent) > math.Floor((r.reads-1)*r.workload.Absent)
}

func (r *requests) setWrites(share float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.workload.Writes = share
}

// avoid stops sending to an instance, as a load balancer would, unless it is the last.
func (r *requests) avoid(instance int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.dead)+1 < len(r.bases) {
		r.dead[instance] = true
	}
}
