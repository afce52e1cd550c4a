package ecsm_test

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ecsm"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

// traffic is callers that sign until it is stopped. Each wants the signature of its own message.
type traffic struct {
	t       *testing.T
	signed  atomic.Int64
	stopped atomic.Bool
	callers sync.WaitGroup
}

// startTraffic fails the test at any error, except that of an impatient caller's own deadline.
func startTraffic(t *testing.T, client *ecsm.Client, patient, impatient int) *traffic {
	tr := &traffic{t: t}
	_, private, _ := ed25519.GenerateKey(nil)
	for caller := range patient + impatient {
		tr.callers.Go(func() {
			message := fmt.Append(nil, caller)
			for want := ed25519.Sign(private, message); !tr.stopped.Load(); time.Sleep(rand.N(5 * time.Millisecond)) {
				limit := testserver.Patience
				if caller >= patient {
					limit = rand.N(2 * time.Millisecond)
				}
				ctx, cancel := context.WithTimeout(context.Background(), limit)
				signed, err := client.Sign(ctx, ecsm.Private(private), message)
				cancel()
				if err == nil && string(signed.Signature) != string(want) || err != nil && caller < patient {
					t.Errorf("caller %d: %v, %v", caller, signed, err)
					return
				}
				if caller < patient {
					tr.signed.Add(1)
				}
			}
		})
	}
	t.Cleanup(tr.stop)
	return tr
}

func (tr *traffic) stop() {
	tr.stopped.Store(true)
	tr.callers.Wait()
}

func (tr *traffic) goesOn() {
	tr.t.Helper()
	goal := tr.signed.Load() + 300
	testserver.Eventually(tr.t, "more is signed", func() bool { return tr.signed.Load() > goal || tr.t.Failed() })
}

func reaches(t *testing.T, server *testserver.Server, metric string) {
	t.Helper()
	testserver.Eventually(t, server.Target+" counts "+metric, func() bool {
		time.Sleep(20 * time.Millisecond)
		return server.Metric(metric) > 0 || t.Failed()
	})
}

const batches = "ecsm_batch_duration_seconds_count"

func TestCallersThatGiveUpDoNotDisturbTheOthers(t *testing.T) {
	server := testserver.Start(t)
	tr := startTraffic(t, dial(t, ecsm.Config{Target: server.Target}), 40, 40)
	reaches(t, server, batches)
	tr.goesOn()
}

func TestNoBatchingMeansNone(t *testing.T) {
	server := testserver.Start(t)
	startTraffic(t, dial(t, ecsm.Config{Target: server.Target, NoBatching: true}), 60, 0).goesOn()
	if count := server.Metric(batches); count != 0 {
		t.Errorf("the server ran %v batches", count)
	}
}

func TestNoCallFailsWhileReplicasRestart(t *testing.T) {
	one, other := testserver.Start(t), testserver.Start(t)
	tr := startTraffic(t, dial(t, ecsm.Config{Target: one.Target + "," + other.Target}), 60, 0)
	for signal, server := range map[syscall.Signal]*testserver.Server{syscall.SIGTERM: one, syscall.SIGKILL: other} {
		reaches(t, one, batches)
		reaches(t, other, batches)
		server.Stop(signal)
		tr.goesOn()
		server.Resume()
		reaches(t, server, batches)
	}
	tr.stop()
}

func TestNoCallFailsUnderOverload(t *testing.T) {
	server := testserver.Start(t, "--workers=1", "--max_queue_operations=16")
	tr := startTraffic(t, dial(t, ecsm.Config{Target: server.Target}), 100, 0)
	reaches(t, server, "ecsm_refusals_total")
	reaches(t, server, batches)
	tr.goesOn()
}

func TestAFrozenReplicaIsDroppedAndItsCallsAreAnsweredByAnother(t *testing.T) {
	t.Parallel()
	frozen, healthy := testserver.Start(t), testserver.Start(t)
	client := dial(t, ecsm.Config{Target: frozen.Target + "," + healthy.Target})
	warm := startTraffic(t, client, 8, 0)
	reaches(t, frozen, "ecsm_operations_total")
	reaches(t, healthy, "ecsm_operations_total")
	warm.stop()

	frozen.Signal(syscall.SIGSTOP)
	start := time.Now()
	tr := startTraffic(t, client, 60, 0)
	tr.goesOn()
	tr.stop() // This waits for the calls that went to the frozen replica.
	t.Log("every call was answered", time.Since(start), "after the freeze")

	// It accepts connections, but must not be given calls again until it speaks.
	for range 50 {
		ctx, cancel := context.WithTimeout(t.Context(), 9*time.Second)
		_, err := client.GenerateKey(ctx, ecsm.P256)
		cancel()
		must(t, err)
	}
}

// attempts counts the calls that a client puts on the wire.
func attempts(count *atomic.Int64) []grpc.DialOption {
	return []grpc.DialOption{grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		count.Add(1)
		return invoke(ctx, method, request, response, conn, options...)
	})}
}

func TestWhatCannotSucceedIsNotRetried(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	client := dial(t, ecsm.Config{Target: testserver.Start(t).Target, DialOptions: attempts(&count)})
	once := func(code codes.Code, message []byte) {
		t.Helper()
		count.Store(0)
		if _, err := client.Sign(t.Context(), ecsm.Stored("missing"), message); status.Code(err) != code || count.Load() != 1 {
			t.Errorf("got %v after %d attempts, want %v after one", err, count.Load(), code)
		}
	}
	once(codes.NotFound, nil)
	once(codes.ResourceExhausted, make([]byte, 5<<20))
	client.Close()
	once(codes.Canceled, nil)
}

func TestTheTimeoutBoundsACallWithoutADeadline(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t)
	server.Signal(syscall.SIGSTOP)
	_, err := ecsmv1.NewCryptoServiceClient(dial(t, ecsm.Config{Target: server.Target, Timeout: 50 * time.Millisecond})).
		GetCapabilities(t.Context(), &ecsmv1.GetCapabilitiesRequest{})
	wantError(t, err, codes.DeadlineExceeded, "")
}

func rateLimited(t *testing.T, perSecond float64, burst int) string {
	return testserver.Start(t, "--policy_file="+testserver.File(t, `identities:
  caller: {tokens: "sha256:%x", allow: "*", rate_limit: {per_second: %v, burst: %d}}
`, sha256.Sum256([]byte("secret")), perSecond, burst)).Target
}

func TestARefusedCallWaitsForTheTimeToRetry(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	client := dial(t, ecsm.Config{Target: rateLimited(t, 1, 1), Token: "secret", DialOptions: attempts(&count)})
	for range 3 {
		_, err := client.GenerateKey(t.Context(), ecsm.P256)
		must(t, err)
	}
	// The usual pauses would take six attempts to cover each second.
	if count.Load() > 7 {
		t.Errorf("three calls took %d attempts", count.Load())
	}
}

func TestAWaitThatWouldPassTheDeadlineIsLeftToTheCaller(t *testing.T) {
	t.Parallel()
	client := dial(t, ecsm.Config{Target: rateLimited(t, 0.001, 1), Token: "secret"})
	_, err := client.GenerateKey(t.Context(), ecsm.P256)
	must(t, err)
	_, err = client.GenerateKey(t.Context(), ecsm.P256)
	wantError(t, err, codes.ResourceExhausted, "")
	if wait := ecsm.RetryAfter(err); wait < testserver.Patience || wait > 1001*time.Second {
		t.Errorf("the time to retry is %v, want nearly 1000s", wait)
	}
}

func TestCallsPassARateLimitWhoseBurstIsSmallerThanTheirBatch(t *testing.T) {
	t.Parallel()
	startTraffic(t, dial(t, ecsm.Config{Target: rateLimited(t, 2000, 4), Token: "secret"}), 60, 0).goesOn()
}
