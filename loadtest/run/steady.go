package run

// Counts are an arm's requests and loads over some of its time.
type Counts struct {
	Requests, Failed int64
	// Reads were answered, and Hits are those of them that the cache answered.
	Reads, Hits int64
	// Blocked reads had to wait for a load, whether their own or another's.
	Blocked  int64
	Bypassed int64
	Loads    int64
}

// Steady counts what happened after the warm-up.
func (a Arm) Steady() (c Counts) {
	for _, b := range a.Buckets {
		if b.StartMS < a.WarmupMS {
			continue
		}
		c.Requests += b.Count(Outcomes...)
		c.Failed += b.Count(ServerError)
		c.Reads += b.Count(Reads...)
		c.Hits += b.Count(Hit, Stale, Early)
		c.Blocked += b.Count(Waited, Miss, Bypass)
		c.Bypassed += b.Count(Bypass)
		c.Loads += b.Loads
		if a.Strategy == "probabilistic" { // It alone refreshes inside the request.
			c.Blocked += b.Count(Early)
		}
	}
	return c
}

// HasWrites reports whether anything changed the arm's items, through its cache or past it.
func (a Arm) HasWrites() bool {
	return a.Workload.Writes > 0 || a.Workload.OutsideWrites > 0 || a.Totals.Outcomes[Write] > 0
}
