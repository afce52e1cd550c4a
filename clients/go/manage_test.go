package ecsm_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ecsm"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

func collect[Item any](t *testing.T, items iter.Seq2[Item, error], describe func(Item) string) (all []string) {
	t.Helper()
	for item, err := range items {
		must(t, err)
		all = append(all, describe(item))
	}
	return all
}

func TestAKeyIsDescribedScheduledAndFound(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	billing := map[string]string{"team": "billing"}
	for name, labels := range map[string]map[string]string{"a": billing, "b": {"old": ""}, "c": nil} {
		_, err := client.CreateKey(ctx, name, ecsm.P256, ecsm.ForSigning, ecsm.Labels(labels), ecsm.Description("first"))
		must(t, err)
	}
	key, err := client.UpdateKey(ctx, "b", ecsm.Labels(billing), ecsm.WithoutLabels("old"))
	if err != nil || len(key.Labels) != 1 || key.Description != "first" {
		t.Fatal(key, err)
	}
	if found := collect(t, client.ListKeys(ctx, "", ecsm.Labelled(billing)), (*ecsmv1.Key).GetName); !slices.Equal(found, []string{"a", "b"}) {
		t.Fatal(found)
	}
	if found := collect(t, client.ListKeys(ctx, "", ecsm.UnusedFor(time.Hour)), (*ecsmv1.Key).GetName); found != nil {
		t.Fatal(found)
	}

	if key, err = client.SetKeySchedule(ctx, "a", &ecsmv1.RotationSchedule{PeriodSeconds: 86400}); len(key.GetNextSteps()) != 1 {
		t.Fatal(key, err)
	}
	if key, err = client.ProtectKey(ctx, "a"); !key.GetDeletionProtected() {
		t.Fatal(key, err)
	}
	if key, err = client.UnprotectKey(ctx, "a"); err != nil || key.DeletionProtected {
		t.Fatal(key, err)
	}
	_, err = client.Sign(ctx, ecsm.Stored("a"), message)
	must(t, err)
	if usage, err := client.GetKeyUsage(ctx, "a"); err != nil || len(usage.Versions[0].Users) != 1 {
		t.Fatal(usage, err)
	}
}

func TestAKeyIsRotatedPublishedAndDisabled(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	want := func(holds func(*ecsmv1.Key) bool) func(*ecsmv1.Key, error) {
		return func(key *ecsmv1.Key, err error) {
			t.Helper()
			if err != nil || !holds(key) {
				t.Fatal(key, err)
			}
		}
	}
	primary := func(n uint32) func(*ecsmv1.Key) bool {
		return func(key *ecsmv1.Key) bool { return key.PrimaryVersion == n }
	}
	want((*ecsmv1.Key).GetPublished)(client.CreateKey(ctx, "key", ecsm.P384, ecsm.ForSigning, ecsm.Published()))
	want(func(key *ecsmv1.Key) bool { return !key.Published })(client.UnpublishKey(ctx, "key"))
	want((*ecsmv1.Key).GetPublished)(client.PublishKey(ctx, "key"))

	if version, err := client.RotateKey(ctx, "key"); version != 2 {
		t.Fatal(version, err)
	}
	want(primary(1))(client.GetKey(ctx, "key"))
	want(primary(2))(client.PromoteKey(ctx, "key", ecsm.Newest))
	_, err := client.RotateKey(ctx, "key", ecsm.Promoted())
	must(t, err)
	want(primary(3))(client.DisableKey(ctx, "key", 1))
	_, err = client.Sign(ctx, ecsm.StoredVersion("key", 1), message)
	wantError(t, err, codes.FailedPrecondition, "disabled")
	want(primary(3))(client.EnableKey(ctx, "key", 1))
	signed, err := client.Sign(ctx, ecsm.StoredVersion("key", 1), message)
	must(t, err)
	must(t, client.Verify(ctx, ecsm.Stored("key"), message, signed.Signature))
	wantInvalid(t, client.Verify(ctx, ecsm.StoredVersion("key", 3), message, signed.Signature))
}

func TestADeletedKeyComesBackUntilItIsPurged(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	createP256(t, client, "key")
	_, err := client.DisableKey(ctx, "key", ecsm.WholeKey)
	must(t, err)
	must(t, client.DeleteKey(ctx, "key", ecsm.WholeKey))
	if got := collect(t, client.ListDeletedKeys(ctx, ""), func(d *ecsmv1.DeletedKey) string { return d.Key.Name }); !slices.Equal(got, []string{"key"}) {
		t.Error("the deleted keys are", got)
	}
	_, err = client.UndeleteKey(ctx, "key", ecsm.WholeKey)
	must(t, err)
	must(t, client.DeleteKey(ctx, "key", ecsm.WholeKey))
	must(t, client.PurgeKey(ctx, "key", ecsm.WholeKey))
	_, err = client.UndeleteKey(ctx, "key", ecsm.WholeKey)
	wantError(t, err, codes.NotFound, "")
	got := collect(t, client.KeyHistory(ctx, "key"), (*ecsmv1.KeyChange).GetOperation)
	if want := []string{"create", "disable", "delete", "undelete", "delete", "purge"}; !slices.Equal(got, want) {
		t.Errorf("the history is %v, want %v", got, want)
	}
}

func TestACertificateIsKeptWithItsKeyAlone(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	createP256(t, client, "other")
	key, err := client.CreateKey(ctx, "key", ecsm.P384, ecsm.ForSigning)
	must(t, err)
	block, _ := pem.Decode([]byte(key.PublicKeyPem))
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	must(t, err)
	_, issuer, err := ed25519.GenerateKey(nil)
	must(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, issuer)
	must(t, err)
	chain := [][]byte{certificate}

	_, err = client.SetKeyCertificate(ctx, "other", chain)
	wantError(t, err, codes.InvalidArgument, "another public key")
	key, err = client.SetKeyCertificate(ctx, "key", chain)
	must(t, err)
	if got := key.Versions[0].CertificateChain; !slices.EqualFunc(got, chain, slices.Equal) {
		t.Error("the chain is", got)
	}
	key, err = client.RemoveKeyCertificate(ctx, "key", 0)
	must(t, err)
	if got := key.Versions[0].CertificateChain; got != nil {
		t.Error("the chain is still", got)
	}
}

func TestListKeysCrossesPages(t *testing.T) {
	client := newClient(t)
	createP256(t, client, "apart")
	var want []string
	for i := range 105 {
		want = append(want, fmt.Sprintf("many/%03d", i))
		createP256(t, client, want[i])
	}
	if got := collect(t, client.ListKeys(t.Context(), "many/"), (*ecsmv1.Key).GetName); !slices.Equal(got, want) {
		t.Error("got", got)
	}
}

func TestAChangeWhoseAnswerIsLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	var losses []codes.Code
	client := dial(t, ecsm.Config{Target: testserver.Start(t).Target, DialOptions: []grpc.DialOption{
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			err := invoke(ctx, method, request, response, conn, options...)
			if len(losses) > 0 {
				err, losses = status.Error(losses[0], "the answer was lost"), losses[1:]
			}
			return err
		}),
	}})
	createP256(t, client, "key")
	losses = []codes.Code{codes.Unavailable, codes.Unavailable}
	if version, err := client.RotateKey(t.Context(), "key"); version != 2 {
		t.Fatal(version, err)
	}

	losses = []codes.Code{codes.Unknown}
	_, err := client.RotateKey(t.Context(), "key", ecsm.RequestID("spring"))
	wantError(t, err, codes.Unknown, "with the request id spring")
	if version, err := client.RotateKey(t.Context(), "key", ecsm.RequestID("spring")); version != 3 {
		t.Fatal(version, err)
	}

	// A request that is used again is a new change.
	request := &ecsmv1.RotateKeyRequest{Name: "key"}
	for _, want := range []uint32{4, 5} {
		if response, err := ecsmv1.NewKeyServiceClient(client).RotateKey(t.Context(), request); response.GetVersion() != want {
			t.Fatal(response, err)
		}
	}
}
