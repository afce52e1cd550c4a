// Which failures are tried again, and when.

package ecsm

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"ecsm/internal/pushback"
)

const (
	// The pauses double, and come to between 3 and 5 seconds, which outlasts a restart.
	firstPause   = 25 * time.Millisecond
	longestPause = time.Second
	maxAttempts  = 10

	maxRequestBytes = 4 << 20
)

// RetryAfter returns the wait after which the server said that a refused call may succeed, or 0.
// A Client returns such a refusal only if the wait would pass the call's deadline.
func RetryAfter(err error) time.Duration { return max(pushback.Of(err), 0) }

// retry returns the first outcome that another attempt would not mend, or the last failure.
func (c *Client) retry(ctx context.Context, request any, attempt func() error) error {
	pause := firstPause
	for attempts := 1; ; attempts++ {
		err := attempt()
		if err == nil || ctx.Err() != nil || !c.mayPass(err, request) {
			return err
		}
		// A server that names a time is alive, so only the deadline limits those attempts.
		asked := pushback.Of(err)
		if asked < 0 || asked == 0 && attempts >= maxAttempts {
			return err
		}
		// The random part keeps the callers of one refused batch from coming back together.
		wait := max(asked, pause*3/4) + rand.N(pause/2)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= wait {
			return err
		}
		if err := sleep(ctx, wait); err != nil {
			return status.FromContextError(err).Err()
		}
		pause = min(2*pause, longestPause)
	}
}

func (c *Client) mayPass(err error, request any) bool {
	switch status.Code(err) {
	case codes.Unavailable:
		return true
	case codes.Canceled: // What a gRPC server gives the calls on the wire as it begins to stop.
		return c.conn.GetState() != connectivity.Shutdown
	case codes.ResourceExhausted:
		message, _ := request.(proto.Message)
		return proto.Size(message) <= maxRequestBytes
	}
	return false
}

// A changeRequest changes a key. Every other request may reach a server twice as it is.
type changeRequest interface {
	proto.Message
	GetRequestId() string
}

// identified returns the change with a request id, under which a server makes it only once.
func identified(change changeRequest) changeRequest {
	if change.GetRequestId() != "" {
		return change
	}
	own := proto.CloneOf(change)
	fields := own.ProtoReflect()
	fields.Set(fields.Descriptor().Fields().ByName("request_id"), protoreflect.ValueOfString(cryptorand.Text()))
	return own
}

// quoteID adds the request id to a failure after which the change may have been made.
func quoteID(err error, change changeRequest) error {
	switch status.Code(err) {
	case codes.Unknown, codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return fmt.Errorf("%w; the change may have been made, and can be repeated with the request id %s", err, change.GetRequestId())
	}
	return err
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
