//go:build soak

package sandbox

import (
	"database/sql"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

// TestSoakCapacityAgainstPostgres gives the same arrivals to a real Postgres, which runs a
// query that needs only the CPU, and to the model with a capacity of one load for each core.
func TestSoakCapacityAgainstPostgres(t *testing.T) {
	const rounds, mostConnections, tolerance = 3, 64, 0.25
	db, err := sql.Open("postgres", testbed.Postgres(t)+"&jit=off")
	testbed.Must(t, err)
	defer db.Close()
	db.SetMaxIdleConns(mostConnections)
	query := func() {
		if _, err := db.ExecContext(t.Context(), `SELECT count(*) FROM (SELECT md5(generate_series(1, 200000)::text) AS h) AS s WHERE h < '1'`); err != nil {
			t.Error(err)
		}
	}
	cores := runtime.NumCPU()
	meanLatency(mostConnections, 0, func() { _, _ = db.ExecContext(t.Context(), `SELECT pg_sleep(0.5)`) }) // This opens the connections.
	median := func(count int, gap time.Duration, load func()) time.Duration {
		var means []float64
		for range rounds {
			means = append(means, float64(meanLatency(count, gap, load)))
		}
		return time.Duration(run.Median(means))
	}
	alone := median(1, 0, query)
	model := &database{capacity: int64(cores)}
	compare := func(name string, count int, gap time.Duration) {
		measured := median(count, gap, query)
		modelled := meanLatency(count, gap, func() { _ = model.serve(t.Context(), func() { time.Sleep(alone) }) })
		off := float64(modelled-measured) / float64(measured)
		t.Logf("%-42s Postgres %6d ms, model %6d ms, %+.0f%%", name, measured.Milliseconds(), modelled.Milliseconds(), 100*off)
		if off < -tolerance || off > tolerance {
			t.Errorf("%s: the model is off by over %v%%", name, 100*tolerance)
		}
	}
	t.Logf("%d cores; the query takes %d ms alone; mean latency:", cores, alone.Milliseconds())
	for _, times := range []int{1, 2, 4, 16} {
		if times*cores <= mostConnections {
			compare(fmt.Sprintf("%d loads at once", times*cores), times*cores, 0)
		}
	}
	compare("40 loads, twice as fast as it can serve", 40, alone/time.Duration(2*cores))
}

// meanLatency starts count loads, one for each gap.
func meanLatency(count int, gap time.Duration, load func()) time.Duration {
	took, began := make([]time.Duration, count), time.Now()
	var loads sync.WaitGroup
	for i := range count {
		loads.Go(func() {
			due := began.Add(time.Duration(i) * gap)
			time.Sleep(time.Until(due))
			load()
			took[i] = time.Since(due)
		})
	}
	loads.Wait()
	var total time.Duration
	for _, each := range took {
		total += each
	}
	return total / time.Duration(count)
}
