package batch_test

import (
	"context"
	"crypto/sha256"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"ecsm/batch"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

// withPolicy returns a server with the keys "a" and "b". The token "alice" may sign with the first,
// "bob" with neither, and "root" with both.
func withPolicy(t *testing.T) *testserver.Server {
	server := testserver.Start(t, "--policy_file="+testserver.File(t, `identities:
  root: {tokens: "sha256:%x", grants: {keys: "*", operations: "*"}}
  alice: {tokens: "sha256:%x", grants: {keys: a, operations: sign}}
  bob: {tokens: "sha256:%x", grants: {keys: a, operations: get}}
`, sha256.Sum256([]byte("root")), sha256.Sum256([]byte("alice")), sha256.Sum256([]byte("bob"))))
	create(as(t, "root"), t, server.Plain(), ecsmv1.Curve_CURVE_P256, "a", "b")
	return server
}

func as(t *testing.T, token string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
}

func TestAPolicyDeniesOneItemOfABatch(t *testing.T) {
	r := newRig(t, withPolicy(t).Plain(), batch.OneAtATime())
	r.finish(r.sign(as(t, "root"), stored("a")), r.sign(as(t, "root"), stored("b")))
	r.hold()
	alice := as(t, "alice")
	first, before, denied, after := r.sign(alice, stored("a")), r.sign(alice, stored("a")), r.sign(alice, stored("b")), r.sign(alice, stored("a"))
	r.finish(first, before, after)
	wantCode(t, denied(), codes.PermissionDenied)
	r.wantBatches(3)
}

type tenantKey struct{}

// bearer is a token. An empty one takes the tenant from the context, and falls back on root.
type bearer string

func (b bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if b == "" {
		b = "root"
		if tenant, ok := ctx.Value(tenantKey{}).(string); ok {
			b = bearer(tenant)
		}
	}
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func TestNoCallBorrowsItsNeighboursCredential(t *testing.T) {
	server := withPolicy(t)
	for name, way := range map[string]struct {
		conn    *grpc.ClientConn
		sign    func(r *rig, token string) func() error
		batches []int
	}{
		"metadata": {server.Plain(), func(r *rig, token string) func() error {
			return r.sign(as(t, token), stored("a"))
		}, []int{2, 2, 2}},
		"a call option": {server.Plain(), func(r *rig, token string) func() error {
			return r.sign(t.Context(), stored("a"), grpc.PerRPCCredentials(bearer(token)))
		}, []int{2, 2, 2}},
		"a context value": {server.Plain(grpc.WithPerRPCCredentials(bearer(""))), func(r *rig, token string) func() error {
			return r.sign(context.WithValue(t.Context(), tenantKey{}, token), stored("a"))
		}, []int{8}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, way.conn, batch.OneAtATime())
			var alice, bob, stranger []func() error
			for range 3 {
				alice, bob, stranger = append(alice, way.sign(r, "alice")), append(bob, way.sign(r, "bob")), append(stranger, way.sign(r, "eve"))
			}
			r.finish(alice...)
			for i := range bob {
				wantCode(t, bob[i](), codes.PermissionDenied)
				wantCode(t, stranger[i](), codes.Unauthenticated)
			}
			r.wantBatches(way.batches...)
		})
	}
}

func TestABatchHasTheContextValuesThatItsCallersShare(t *testing.T) {
	r := newRig(t, withPolicy(t).Plain(grpc.WithPerRPCCredentials(bearer(""))), batch.OneAtATime())
	bob := context.WithValue(t.Context(), tenantKey{}, "bob")
	outcomes := []func() error{r.sign(bob, stored("a")), r.sign(bob, stored("a")), r.sign(bob, stored("a"))}
	r.open()
	for _, outcome := range outcomes {
		wantCode(t, outcome(), codes.PermissionDenied)
	}
	if len(r.seen()) != 2 {
		t.Errorf("%d calls left, want a lone one and a batch", len(r.seen()))
	}
}

func TestAValueThatDividesCallersStopsTheirBatchingUnlessItIsIgnored(t *testing.T) {
	server, _ := withKey(t)
	for batches, options := range [][]batch.Option{{batch.OneAtATime()}, {batch.OneAtATime(), batch.IgnoreContextValues()}} {
		r := newRig(t, server.Plain(grpc.WithPerRPCCredentials(bearer(""))), options...)
		for range 2 {
			r.hold()
			var outcomes []func() error
			for _, trace := range []string{"x", "y", "z"} {
				outcomes = append(outcomes, r.sign(context.WithValue(t.Context(), tenantKey{}, trace), stored("key")))
			}
			r.finish(outcomes...)
		}
		r.wantBatches([]int{2}[:batches]...)
	}
}
