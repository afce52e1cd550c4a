// One Batch: the context that it has in place of its callers', and each caller's part of the answer.

package batch

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/pushback"
)

type flight struct {
	conn    *Conn
	calls   []*waiter
	ctx     context.Context
	cancel  context.CancelFunc
	awaited int         // Callers that have not given up. Guarded by Conn.mu.
	divided atomic.Bool // The connection read a context value in which the callers differ.
}

// newFlight needs Conn.mu.
func (c *Conn) newFlight(calls []*waiter) *flight {
	f := &flight{conn: c, calls: calls, awaited: len(calls)}
	f.ctx, f.cancel = context.WithCancel(commonValues{context.Background(), f})
	for _, call := range calls {
		call.flight = f
	}
	return f
}

// deadline returns the latest of the callers', unless one of them has none.
func (f *flight) deadline() (latest time.Time, ok bool) {
	for _, call := range f.calls {
		deadline, ok := call.ctx.Deadline()
		if !ok {
			return latest, false
		}
		if deadline.After(latest) {
			latest = deadline
		}
	}
	return latest, true
}

// send sets the outcome of every call.
func (f *flight) send() {
	defer f.cancel()
	first := f.calls[0] // All have the same metadata and options.
	md, _ := metadata.FromOutgoingContext(first.ctx)
	ctx := metadata.NewOutgoingContext(f.ctx, md)
	if deadline, ok := f.deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	encoded := make([]byte, 0, len(f.calls)*len(first.encoded))
	for _, call := range f.calls {
		encoded = append(encoded, call.encoded...)
	}
	request, response := &ecsmv1.BatchRequest{}, &ecsmv1.BatchResponse{}
	request.ProtoReflect().SetUnknown(encoded) // Written out as it is.

	err := f.conn.ClientConnInterface.Invoke(ctx, ecsmv1.CryptoService_Batch_FullMethodName, request, response, first.options...)
	if err == nil && len(response.GetResults()) != len(f.calls) {
		err = status.Errorf(codes.Internal, "the server gave %d results for %d operations", len(response.GetResults()), len(f.calls))
	}
	for i, call := range f.calls {
		switch {
		case f.divided.Load() || err != nil && !f.conn.holdsFor(call, err):
			call.resend = true
		case err != nil:
			call.err = err
		default:
			f.conn.settle(call, response.GetResults()[i])
		}
	}
}

// holdsFor tells whether the failure of a whole Batch is the answer for this call. If not, the fault
// may lie with another item, with the size of the whole, or with a proxy that forbids Batch.
func (c *Conn) holdsFor(call *waiter, err error) bool {
	switch status.Code(err) {
	case codes.Canceled, codes.DeadlineExceeded, codes.Unavailable, codes.Unauthenticated:
		return true
	case codes.ResourceExhausted:
		// The wait is that of the whole. A call that cannot wait so long may still pass alone.
		wait := pushback.Of(err)
		deadline, has := call.ctx.Deadline()
		return c.returnRefusals && wait > 0 && (!has || time.Until(deadline) > 2*wait)
	}
	return false
}

func (c *Conn) settle(call *waiter, result *ecsmv1.Result) {
	failure := result.GetError()
	code := codes.Code(failure.GetCode())
	switch {
	case code == codes.OK:
		call.result = result
	case (code == codes.ResourceExhausted || code == codes.Unavailable) && !c.returnRefusals:
		call.resend = true
	default:
		call.err = status.Error(code, failure.GetMessage())
		if wait := failure.GetRetryAfterMs(); wait > 0 {
			call.err = pushback.Attach(call.err, time.Duration(wait)*time.Millisecond)
		}
	}
}

// commonValues gives a Batch the context values that all its callers agree on. Asking for any other
// cancels the Batch, whose calls then go alone, for it might have decided whose credential is sent.
type commonValues struct {
	context.Context
	flight *flight
}

func (v commonValues) Value(key any) any {
	f := v.flight
	if f.conn.ignoreValues {
		return nil
	}
	value := f.calls[0].ctx.Value(key)
	differs := func(call *waiter) bool { return call.ctx.Value(key) != value }
	if canCompare(value) && !slices.ContainsFunc(f.calls[1:], differs) {
		return value
	}
	f.conn.personal.add(key)
	f.divided.Store(true)
	f.cancel()
	return nil
}

// personalKeys holds the context keys that have divided a Batch. Calls with one of them go alone.
type personalKeys struct{ keys atomic.Pointer[[]any] }

func (p *personalKeys) add(key any) {
	keys := []any{key}
	if old := p.keys.Load(); old != nil {
		if slices.Contains(*old, key) {
			return
		}
		keys = append(keys, *old...)
	}
	p.keys.Store(&keys) // A key that a race loses divides another Batch, and is added then.
}

func (p *personalKeys) foundIn(ctx context.Context) bool {
	keys := p.keys.Load()
	return keys != nil && slices.ContainsFunc(*keys, func(key any) bool { return ctx.Value(key) != nil })
}
