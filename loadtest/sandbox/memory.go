package sandbox

import "github.com/stampede/stampede/loadtest/run"

func (s *sandbox) memory() run.Memory {
	stats := s.current.Load().Stats()
	return run.Memory{Entries: stats.Entries, Bytes: stats.Bytes, Evictions: stats.Evictions}
}

// Memory sums what each instance last reported. It is nil if none keeps values in its own memory.
func (c *Client) Memory() *run.Memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sum run.Memory
	for _, known := range c.instances {
		sum.Entries += known.memory.Entries
		sum.Bytes += known.memory.Bytes
		sum.Evictions += known.memory.Evictions
	}
	if sum == (run.Memory{}) {
		return nil
	}
	return &sum
}
