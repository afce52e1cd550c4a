package batch_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"ecsm/batch"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

var must = testserver.Must

// A rig stands between the batching and a real connection. It notes each call, and can hold it.
type rig struct {
	grpc.ClientConnInterface
	t       *testing.T
	batched *batch.Conn
	crypto  ecsmv1.CryptoServiceClient

	mu      sync.Mutex
	holding bool
	sent    []*sent
}

type sent struct {
	ctx     context.Context
	items   int // 0 for a call of its own.
	release func()
}

func newRig(t *testing.T, conn grpc.ClientConnInterface, options ...batch.Option) *rig {
	r := &rig{ClientConnInterface: conn, t: t, holding: true}
	r.batched = batch.Wrap(r, options...)
	r.crypto = ecsmv1.NewCryptoServiceClient(r.batched)
	t.Cleanup(func() {
		r.open()
		testserver.Eventually(t, "no queue is left", func() bool { _, queues := r.batched.Held(); return queues == 0 })
	})
	return r
}

func (r *rig) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	released := make(chan struct{})
	call := &sent{ctx: ctx, release: sync.OnceFunc(func() { close(released) })}
	if batch, ok := request.(*ecsmv1.BatchRequest); ok {
		encoded, _ := proto.Marshal(batch)
		decoded := &ecsmv1.BatchRequest{}
		if err := proto.Unmarshal(encoded, decoded); err != nil {
			return err
		}
		call.items = len(decoded.GetOperations())
	}
	r.mu.Lock()
	if r.sent = append(r.sent, call); !r.holding {
		call.release()
	}
	r.mu.Unlock()
	select {
	case <-released:
	case <-ctx.Done():
	}
	return r.ClientConnInterface.Invoke(ctx, method, request, response, options...)
}

func (r *rig) seen() []*sent {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.sent)
}

// nth waits for that call to leave, counting from 0.
func (r *rig) nth(n int) *sent {
	r.t.Helper()
	testserver.Eventually(r.t, "another call leaves", func() bool { return len(r.seen()) > n })
	return r.seen()[n]
}

// open lets every call through from now on.
func (r *rig) open() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holding = false
	for _, call := range r.sent {
		call.release()
	}
}

// hold forgets the calls so far, and holds those to come.
func (r *rig) hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holding, r.sent = true, nil
}

// start returns once the call has left or is waiting to. The result waits for its outcome.
func (r *rig) start(call func() error) func() error {
	r.t.Helper()
	count := func() int { waiting, _ := r.batched.Held(); return waiting + len(r.seen()) }
	before, outcome := count(), make(chan error, 1)
	go func() { outcome <- call() }()
	testserver.Eventually(r.t, "the call is under way", func() bool { return count() > before })
	return sync.OnceValue(func() error {
		testserver.Eventually(r.t, "the call returns", func() bool { return len(outcome) == 1 })
		return <-outcome
	})
}

func (r *rig) sign(ctx context.Context, request *ecsmv1.SignRequest, options ...grpc.CallOption) func() error {
	r.t.Helper()
	return r.start(func() error {
		_, err := r.crypto.Sign(ctx, request, options...)
		return err
	})
}

// finish lets everything through, and wants every call to succeed.
func (r *rig) finish(outcomes ...func() error) {
	r.t.Helper()
	r.open()
	for _, outcome := range outcomes {
		must(r.t, outcome())
	}
}

// wantBatches takes the sizes in ascending order.
func (r *rig) wantBatches(want ...int) {
	r.t.Helper()
	var sizes []int
	for _, call := range r.seen() {
		if call.items > 0 {
			sizes = append(sizes, call.items)
		}
	}
	if slices.Sort(sizes); !slices.Equal(sizes, want) {
		r.t.Errorf("batches of %v left, want %v", sizes, want)
	}
}

func stored(name string) *ecsmv1.SignRequest {
	return &ecsmv1.SignRequest{
		Key:   &ecsmv1.SignRequest_StoredKey{StoredKey: &ecsmv1.KeyRef{Name: name}},
		Input: &ecsmv1.SignRequest_Message{Message: []byte("hello")},
	}
}

func create(ctx context.Context, t *testing.T, conn grpc.ClientConnInterface, curve ecsmv1.Curve, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := ecsmv1.NewKeyServiceClient(conn).CreateKey(ctx, &ecsmv1.CreateKeyRequest{
			Name: name, Curve: curve, Purpose: ecsmv1.KeyPurpose_KEY_PURPOSE_SIGN,
		})
		must(t, err)
	}
}

// withKey returns a connection to a new server, which has the P-256 key "key".
func withKey(t *testing.T, flags ...string) (*testserver.Server, *grpc.ClientConn) {
	t.Helper()
	server := testserver.Start(t, flags...)
	conn := server.Plain()
	create(t.Context(), t, conn, ecsmv1.Curve_CURVE_P256, "key")
	return server, conn
}
