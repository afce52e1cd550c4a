package batch_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"ecsm/batch"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

func wantCode(t *testing.T, err error, code codes.Code) {
	t.Helper()
	if status.Code(err) != code {
		t.Errorf("got %v, want %v", err, code)
	}
}

func TestAFewCallersNeverWait(t *testing.T) {
	_, conn := withKey(t)
	r := newRig(t, conn)
	var outcomes []func() error
	for range 4 {
		outcomes = append(outcomes, r.sign(t.Context(), stored("key")))
	}
	r.finish(outcomes...)
	r.wantBatches()
}

func TestEachCallerGetsTheAnswerOfACallOfItsOwn(t *testing.T) {
	_, conn := withKey(t)
	ctx, plain, r := t.Context(), ecsmv1.NewCryptoServiceClient(conn), newRig(t, conn, batch.OneAtATime())
	var outcomes []func() error
	same := func(call func(ecsmv1.CryptoServiceClient) (any, error)) {
		want, err := call(plain)
		must(t, err)
		outcomes = append(outcomes, r.start(func() error {
			got, err := call(r.crypto)
			if err == nil && got != want {
				return fmt.Errorf("got %x, want %x", got, want)
			}
			return err
		}))
	}
	generate := &ecsmv1.GenerateKeyRequest{Curve: ecsmv1.Curve_CURVE_P256}
	for i := range 6 {
		pair, err := plain.GenerateKey(ctx, generate)
		must(t, err)
		message, signature := []byte{byte(i)}, []byte(nil)
		sign := &ecsmv1.SignRequest{
			Key: &ecsmv1.SignRequest_PrivateKey{PrivateKey: pair.PrivateKey}, Input: &ecsmv1.SignRequest_Message{Message: message}, Deterministic: true,
		}
		if i%2 == 0 {
			signed, err := plain.Sign(ctx, sign)
			must(t, err)
			signature = signed.Signature
		}
		same(func(c ecsmv1.CryptoServiceClient) (any, error) {
			signed, err := c.Sign(ctx, sign)
			return string(signed.GetSignature()), err
		})
		same(func(c ecsmv1.CryptoServiceClient) (any, error) {
			verdict, err := c.Verify(ctx, &ecsmv1.VerifyRequest{
				Key: &ecsmv1.VerifyRequest_PublicKey{PublicKey: pair.PublicKey}, Input: &ecsmv1.VerifyRequest_Message{Message: message}, Signature: signature,
			})
			return verdict.GetValid(), err
		})
		same(func(c ecsmv1.CryptoServiceClient) (any, error) {
			agreed, err := c.Ecdh(ctx, &ecsmv1.EcdhRequest{Key: &ecsmv1.EcdhRequest_PrivateKey{PrivateKey: pair.PrivateKey}, PeerPublicKey: pair.PublicKey})
			return string(agreed.GetSharedSecret()), err
		})
		same(func(c ecsmv1.CryptoServiceClient) (any, error) {
			generated, err := c.GenerateKey(ctx, generate)
			return len(generated.GetPrivateKey().GetScalar()), err
		})
	}
	r.finish(outcomes...)
	r.wantBatches(5, 5, 5, 5)
}

func TestABadItemFailsAloneAndAsItWouldAlone(t *testing.T) {
	_, conn := withKey(t)
	shortDigest, manyFields := stored("key"), stored("key")
	shortDigest.Input = &ecsmv1.SignRequest_Digest{Digest: []byte("short")}
	manyFields.ProtoReflect().SetUnknown(bytes.Repeat([]byte{0xf8, 0x01, 0x00}, 1000))
	for name, bad := range map[string]*ecsmv1.SignRequest{"a short digest": shortDigest, "too many fields": manyFields} {
		t.Run(name, func(t *testing.T) {
			_, want := ecsmv1.NewCryptoServiceClient(conn).Sign(t.Context(), bad)
			r := newRig(t, conn, batch.OneAtATime())
			first, before := r.sign(t.Context(), stored("key")), r.sign(t.Context(), stored("key"))
			failing, after := r.sign(t.Context(), bad), r.sign(t.Context(), stored("key"))
			r.finish(first, before, after)
			if got := failing(); want == nil || strings.Replace(fmt.Sprint(got), "operation has", "request has", 1) != want.Error() {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestCallsGoAloneWhereBatchIsForbidden(t *testing.T) {
	server, _ := withKey(t)
	conn := server.Plain(grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if method == ecsmv1.CryptoService_Batch_FullMethodName {
			return status.Error(codes.PermissionDenied, "not through this gateway")
		}
		return invoke(ctx, method, request, response, conn, options...)
	}))
	r := newRig(t, conn, batch.OneAtATime())
	r.finish(r.sign(t.Context(), stored("key")), r.sign(t.Context(), stored("key")), r.sign(t.Context(), stored("key")))
	r.wantBatches(2)
}

func TestACallCancelledWhileItWaitsIsNeverSent(t *testing.T) {
	server, conn := withKey(t)
	r := newRig(t, conn, batch.OneAtATime())
	ctx, cancel := context.WithCancel(t.Context())
	first, cancelled, last := r.sign(t.Context(), stored("key")), r.sign(ctx, stored("key")), r.sign(t.Context(), stored("key"))
	cancel()
	wantCode(t, cancelled(), codes.Canceled)
	r.finish(first, last)
	r.wantBatches(1)
	if signed := server.Metric("ecsm_operations_total", `operation="sign"`); signed != 2 {
		t.Errorf("the server signed %v times, want 2", signed)
	}
}

func TestACallCancelledInFlightLeavesTheOthersAndOwnsItsRequestAgain(t *testing.T) {
	_, conn := withKey(t)
	r := newRig(t, conn, batch.OneAtATime())
	ctx, cancel := context.WithCancel(t.Context())
	request := stored("key")
	first, cancelled, last := r.sign(t.Context(), stored("key")), r.sign(ctx, request), r.sign(t.Context(), stored("key"))
	r.nth(0).release()
	r.nth(1)
	cancel()
	wantCode(t, cancelled(), codes.Canceled)
	request.Reset()
	r.finish(first, last)
	r.wantBatches(2)
}

func TestABatchIsCancelledWithItsLastCaller(t *testing.T) {
	_, conn := withKey(t)
	r := newRig(t, conn, batch.OneAtATime())
	ctx, cancel := context.WithCancel(t.Context())
	r.sign(t.Context(), stored("key"))
	one, other := r.sign(ctx, stored("key")), r.sign(ctx, stored("key"))
	r.nth(0).release()
	flight := r.nth(1)
	cancel()
	wantCode(t, one(), codes.Canceled)
	wantCode(t, other(), codes.Canceled)
	wantCode(t, status.FromContextError(flight.ctx.Err()).Err(), codes.Canceled)
}

// expiring is a context whose deadline, an hour away, comes when the test says so.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestEachCallKeepsItsDeadline(t *testing.T) {
	_, conn := withKey(t)
	r := newRig(t, conn, batch.OneAtATime())
	soon, expire := context.WithTimeout(t.Context(), time.Hour)
	late, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
	defer cancel()
	first, hurried, patient := r.sign(late, stored("key")), r.sign(expiring{soon}, stored("key")), r.sign(late, stored("key"))
	r.nth(0).release()
	got, _ := r.nth(1).ctx.Deadline()
	if want, _ := late.Deadline(); !got.Equal(want) {
		t.Errorf("the batch has until %v, want %v", got, want)
	}
	expire()
	wantCode(t, hurried(), codes.DeadlineExceeded)
	r.finish(first, patient)

	r.hold()
	first, patient, endless := r.sign(late, stored("key")), r.sign(late, stored("key")), r.sign(t.Context(), stored("key"))
	r.finish(first, patient, endless)
	if _, has := r.nth(1).ctx.Deadline(); has {
		t.Error("a call without a deadline was given its neighbour's")
	}
}

func TestASlowOrLargeCallSharesNothingWithQuickOnes(t *testing.T) {
	_, conn := withKey(t)
	ctx, r := t.Context(), newRig(t, conn, batch.OneAtATime())
	create(ctx, t, conn, ecsmv1.Curve_CURVE_P256, "other", "unused")
	create(ctx, t, conn, ecsmv1.Curve_CURVE_B571, "slow")
	r.finish(r.sign(ctx, stored("key")), r.sign(ctx, stored("other")), r.sign(ctx, stored("slow")))
	pair, err := r.crypto.GenerateKey(ctx, &ecsmv1.GenerateKeyRequest{Curve: ecsmv1.Curve_CURVE_B571})
	must(t, err)

	large, urgent, pinned, slowInline := stored("key"), stored("key"), stored("key"), stored("")
	large.Input = &ecsmv1.SignRequest_Message{Message: make([]byte, 1<<20)}
	urgent.Schedule = &ecsmv1.Schedule{Mode: ecsmv1.Mode_MODE_LATENCY}
	pinned.Schedule = &ecsmv1.Schedule{Strategy: ecsmv1.Strategy_STRATEGY_SEQUENTIAL}
	slowInline.Key = &ecsmv1.SignRequest_PrivateKey{PrivateKey: pair.PrivateKey}
	r.hold()
	quick := []func() error{r.sign(ctx, stored("key")), r.sign(ctx, stored("key")), r.sign(ctx, stored("other"))}
	var trailer metadata.MD
	apart := []func() error{r.sign(ctx, stored("key"), grpc.Trailer(&trailer))}
	for _, request := range []*ecsmv1.SignRequest{stored("slow"), stored("unused"), slowInline, large, urgent, pinned} {
		apart = append(apart, r.sign(ctx, request))
	}

	r.nth(0).release()
	r.nth(1 + len(apart)).release()
	for _, outcome := range quick {
		must(t, outcome()) // The others are still held.
	}
	r.finish(apart...)
	r.wantBatches(2)
}

func TestCallsThatAreStuckInFlightDoNotHoldUpLaterOnes(t *testing.T) {
	_, conn := withKey(t)
	r := newRig(t, conn)
	for range 4 {
		r.sign(t.Context(), stored("key"))
	}
	outcome := make(chan error)
	go func() {
		_, err := r.crypto.Sign(t.Context(), stored("key"))
		outcome <- err
	}()
	r.nth(4).release()
	must(t, <-outcome)
}

func TestNoBatchOutgrowsTheServersLimits(t *testing.T) {
	_, conn := withKey(t)
	r := newRig(t, conn, batch.OneAtATime())
	request := stored("key")
	request.Input = &ecsmv1.SignRequest_Message{Message: make([]byte, 8000)}
	const calls = 600
	outcomes := make(chan error, calls)
	for range calls {
		go func() {
			_, err := r.crypto.Sign(t.Context(), request)
			outcomes <- err
		}()
	}
	testserver.Eventually(t, "two full batches leave", func() bool { return len(r.seen()) >= 3 })
	r.open()
	for range calls {
		must(t, <-outcomes)
	}
	for _, call := range r.seen()[1:] {
		if call.items > 256 {
			t.Errorf("a batch of %d left", call.items)
		}
	}
}

func TestCallsWhoseBatchIsRefusedForItsSizeGoAlone(t *testing.T) {
	server := testserver.Start(t, "--policy_file="+testserver.File(t, `identities:
  root: {tokens: "sha256:%x", grants: {keys: "*", operations: "*"}, rate_limit: {per_second: 0.001, burst: 4}}
`, sha256.Sum256([]byte("root"))))
	root, r := as(t, "root"), newRig(t, server.Plain(), batch.OneAtATime())
	create(root, t, server.Plain(), ecsmv1.Curve_CURVE_P256, "key")
	var outcomes []func() error
	for range 7 {
		outcomes = append(outcomes, r.sign(root, stored("key")))
	}
	r.open()
	got := map[codes.Code]int{}
	for _, outcome := range outcomes {
		got[status.Code(outcome())]++
	}
	if r.wantBatches(6); got[codes.OK] != 4 || got[codes.ResourceExhausted] != 3 {
		t.Errorf("got %v, want the burst of 4 to pass and the rest refused", got)
	}
}
