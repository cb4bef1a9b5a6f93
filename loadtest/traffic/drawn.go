package traffic

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// firstAbsentID is far past the catalogue's ids.
const firstAbsentID = 1_000_000_000_000

// Drawn is an endless Source of random requests. The same seed gives the same requests.
type Drawn struct {
	mu          sync.Mutex
	workload    run.Workload
	random      *rand.Rand
	popularity  *zipf
	nextDue     float64 // in nanoseconds, with the fraction kept so that the rate does not drift
	reads       int64
	outsideNext bool
}

// Draw returns the requests of a workload that has passed Check.
func Draw(w run.Workload) *Drawn {
	return &Drawn{workload: w, random: rand.New(rand.NewPCG(w.Seed, 0)), popularity: newZipf(w.Keys, w.Zipf)}
}

// Next implements Source.
func (d *Drawn) Next() (Request, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := &d.workload
	rank := d.popularity.rank(d.random.Float64())
	request := Request{Due: time.Duration(min(d.nextDue+0.5, float64(run.MaxDuration))), ID: itemID(*w, rank)}
	if w.Clients == 0 {
		d.nextDue += float64(time.Second) / w.Rate
	}
	switch chance := d.random.Float64(); {
	case d.outsideNext:
		d.outsideNext = false
		request.Kind, request.ID, request.PriceCents = OutsideWrite, FirstID(*w), d.price()
	case chance < w.Writes:
		request.Kind, request.PriceCents = Write, d.price()
	case chance < w.Writes+w.OutsideWrites:
		request.Kind, request.PriceCents = OutsideWrite, d.price()
	case !d.nextReadIsAbsent():
	case w.AbsentKeys > 0:
		request.ID = firstAbsentID + d.random.Int64N(int64(w.AbsentKeys))
	default:
		request.ID = firstAbsentID + d.reads
	}
	return request, true
}

func (d *Drawn) price() int { return 100 + d.random.IntN(9900) }

// WriteOutsideNext makes the next request an outside write of the most popular item.
func (d *Drawn) WriteOutsideNext() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outsideNext = true
}

// nextReadIsAbsent spaces the reads of absent ids evenly. If they were drawn by
// chance, a share of 1% would be off by a tenth in a short run.
func (d *Drawn) nextReadIsAbsent() bool {
	d.reads++
	return math.Floor(float64(d.reads)*d.workload.Absent) > math.Floor(float64(d.reads-1)*d.workload.Absent)
}

// Steer changes the rate and the share of writes while the arm runs.
func (d *Drawn) Steer(rate, writes float64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.workload
	w.Rate, w.Writes = rate, writes
	if err := Check(w); err != nil {
		return err
	}
	d.workload = w
	return nil
}
