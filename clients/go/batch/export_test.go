package batch

import "time"

// OneAtATime makes calls wait for as long as any of their company is in flight, so that a test can
// say exactly which of them leave together.
func OneAtATime() Option { return func(c *Conn) { c.pace = pace{0, time.Hour} } }

// Held returns the number of waiting calls, and of queues.
func (c *Conn) Held() (calls, queues int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.queues {
		calls += len(q.waiting)
	}
	return calls, len(c.queues)
}
