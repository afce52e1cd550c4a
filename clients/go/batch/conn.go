// Package batch sends concurrent Sign, Verify, Ecdh and GenerateKey calls as Batch calls, which
// cost both ends a fraction of the CPU. The callers do not change:
//
//	crypto := ecsmv1.NewCryptoServiceClient(batch.Wrap(conn))
//
// A lone call goes out at once, as itself. Each call keeps its own deadline, cancellation, error
// and credential, and shares a Batch only with calls that take about as long.
package batch

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Conn is a connection that batches. It is safe for concurrent use, and needs no closing.
type Conn struct {
	grpc.ClientConnInterface

	ignoreValues   bool
	returnRefusals bool
	personal       personalKeys
	pace           pace

	mu     sync.Mutex
	queues map[company]*queue // Only those with calls waiting or in flight.
	known  knownKeys
}

// An Option changes what Wrap does.
type Option func(*Conn)

// IgnoreContextValues promises that no interceptor or credential of the connection takes the
// caller's identity from a context value. A Batch then carries no values.
//
// Without it, calls go alone if the connection reads a value in which they differ. That keeps a
// tenant's token with the tenant, but also stops batching under an interceptor that reads a trace.
func IgnoreContextValues() Option { return func(c *Conn) { c.ignoreValues = true } }

// ReturnRefusals is for callers that retry by themselves. An item that is RESOURCE_EXHAUSTED or
// UNAVAILABLE then fails, with the time to retry as a RetryInfo detail.
//
// Without it, such an item is sent again as a call of its own, under the connection's retry policy.
func ReturnRefusals() Option { return func(c *Conn) { c.returnRefusals = true } }

// Wrap returns conn with batching. Every other method, and every stream, passes through.
func Wrap(conn grpc.ClientConnInterface, options ...Option) *Conn {
	c := &Conn{ClientConnInterface: conn, pace: usualPace, queues: map[company]*queue{}}
	for _, option := range options {
		option(c)
	}
	return c
}

// company is what calls must have in common to share a Batch.
type company struct {
	cost         cost
	metadata     string
	credentials  credentials.PerRPCCredentials
	waitForReady bool
}

// companyOf returns false for a call with an option that is about that call alone, such as
// grpc.Trailer. The cost is left to the caller.
func companyOf(ctx context.Context, options []grpc.CallOption) (found company, ok bool) {
	for _, option := range options {
		switch option := option.(type) {
		case grpc.StaticMethodCallOption:
		case grpc.FailFastCallOption:
			found.waitForReady = !option.FailFast
		case grpc.PerRPCCredsCallOption:
			if !canCompare(option.Creds) {
				return found, false
			}
			found.credentials = option.Creds
		default:
			return found, false
		}
	}
	if md, _ := metadata.FromOutgoingContext(ctx); len(md) > 0 {
		found.metadata = fmt.Sprintf("%q", map[string][]string(md)) // fmt sorts the keys.
	}
	return found, true
}

func canCompare(value any) bool { return value == nil || reflect.ValueOf(value).Comparable() }

// Invoke implements grpc.ClientConnInterface.
func (c *Conn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	alone := func() error { return c.ClientConnInterface.Invoke(ctx, method, request, response, options...) }
	op, ok := describe(method, request, response)
	if !ok || c.personal.foundIn(ctx) {
		return alone()
	}
	with, ok := companyOf(ctx, options)
	if !ok {
		return alone()
	}

	c.mu.Lock()
	with.cost = c.known.refine(op.cost)
	if q := c.queueFor(with); q.leavesAlone() {
		era := q.depart(1)
		c.mu.Unlock()
		defer q.arrive(era, 1)
		return c.learn(op, with.cost, alone())
	}
	c.mu.Unlock()

	// Encoding it here lets the caller have its request back as soon as it gives up, and keeps a
	// request that cannot be encoded from failing the others.
	encoded, err := op.encode()
	if err != nil {
		return alone()
	}
	call := &waiter{ctx: ctx, options: options, encoded: encoded, done: make(chan struct{})}
	c.mu.Lock()
	c.queueFor(with).join(call)
	c.mu.Unlock()

	select {
	case <-call.done:
	case <-ctx.Done():
		c.giveUp(call)
		return status.FromContextError(ctx.Err()).Err()
	}
	switch {
	case call.resend:
		err = alone()
	case call.err != nil:
		err = call.err
	default:
		err = op.deliver(call.result)
	}
	return c.learn(op, with.cost, err)
}

// learn notes what the answer to op says of its stored key, and returns err. The call was queued
// under the given cost.
func (c *Conn) learn(op operation, queued cost, err error) error {
	if op.cost.stored.name == "" {
		return err
	}
	if err != nil {
		c.mu.Lock()
		c.known.forget(op.cost)
		c.mu.Unlock()
	} else if queued == op.cost {
		c.mu.Lock()
		c.known.remember(op.cost, op.width())
		c.mu.Unlock()
	}
	return err
}
