// When calls leave. Everything here is guarded by Conn.mu, which arrive, expire, gather and giveUp
// take for themselves.

package batch

import (
	"context"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

// With maxItemBytes, this keeps a Batch well under the server's 4 MiB.
const maxItems = 256

type pace struct {
	inFlightPerWaiter int
	maxWait           time.Duration
}

var usualPace = pace{
	// The waiting calls leave once they number a third of those in flight. So up to four callers
	// never wait, and any more make about four flights, which keep both ends and the wire busy.
	inFlightPerWaiter: 3,
	// Nobody waits longer for calls in flight, which may be at a frozen replica or a slow store.
	maxWait: 5 * time.Millisecond,
}

// A waiter is a call that is to leave in a Batch.
type waiter struct {
	ctx     context.Context
	options []grpc.CallOption
	encoded []byte

	flight *flight // Set as it leaves.

	// One of the three is set before done is closed.
	result *ecsmv1.Result
	err    error
	resend bool // As a call of its own.
	done   chan struct{}
}

// A queue holds the calls of one company.
type queue struct {
	conn    *Conn
	company company

	waiting   []*waiter
	inFlight  int  // Calls that have left in this era, and are unanswered.
	era       int  // Goes up when the calls in flight are no longer waited for.
	gathering bool // A goroutine is about to take the waiting calls.
	timer     *time.Timer
}

func (c *Conn) queueFor(with company) *queue {
	q := c.queues[with]
	if q == nil {
		q = &queue{conn: c, company: with}
		c.queues[with] = q
	}
	return q
}

func (q *queue) leavesAlone() bool {
	return len(q.waiting) == 0 && q.inFlight <= q.conn.pace.inFlightPerWaiter
}

// depart counts calls as in flight, and returns the era to give to arrive.
func (q *queue) depart(calls int) int {
	q.inFlight += calls
	return q.era
}

func (q *queue) arrive(era, calls int) {
	q.conn.mu.Lock()
	defer q.conn.mu.Unlock()
	if era == q.era {
		q.inFlight -= calls
		q.advance()
	}
}

func (q *queue) join(call *waiter) {
	q.waiting = append(q.waiting, call)
	q.advance()
}

// advance follows every change. It sends the waiting calls, or bounds their wait, or drops a queue
// that has nothing left to do.
func (q *queue) advance() {
	switch waiting := len(q.waiting); {
	case q.gathering:
	case waiting == 0:
		if q.inFlight == 0 {
			delete(q.conn.queues, q.company)
		}
	case waiting >= maxItems || waiting*q.conn.pace.inFlightPerWaiter >= q.inFlight:
		q.gathering = true
		go q.gather()
	case q.timer == nil:
		var timer *time.Timer
		timer = time.AfterFunc(q.conn.pace.maxWait, func() { q.expire(&timer) })
		q.timer = timer
	}
}

// expire stops waiting for the calls in flight, unless the timer was stopped too late.
func (q *queue) expire(timer **time.Timer) {
	q.conn.mu.Lock()
	defer q.conn.mu.Unlock()
	if q.timer == *timer {
		q.era, q.inFlight = q.era+1, 0
		q.advance()
	}
}

// gather takes the waiting calls and sends them.
func (q *queue) gather() {
	runtime.Gosched() // Callers that are ready to run join first.

	q.conn.mu.Lock()
	if q.timer != nil {
		q.timer.Stop()
	}
	taken := min(len(q.waiting), maxItems)
	calls := slices.DeleteFunc(q.waiting[:taken:taken], func(call *waiter) bool { return call.ctx.Err() != nil })
	q.waiting, q.gathering, q.timer = q.waiting[taken:], false, nil
	if len(calls) == 0 {
		q.advance()
		q.conn.mu.Unlock()
		return
	}
	flight := q.conn.newFlight(calls)
	era := q.depart(len(calls))
	q.advance()
	q.conn.mu.Unlock()

	flight.send()
	q.arrive(era, len(calls))
	for _, call := range calls {
		close(call.done)
	}
}

// giveUp cancels the Batch of a call whose context has ended, if nobody else waits for it.
func (c *Conn) giveUp(call *waiter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if flight := call.flight; flight != nil {
		if flight.awaited--; flight.awaited == 0 {
			flight.cancel()
		}
	}
}
