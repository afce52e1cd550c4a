package signer_test

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"strings"
	"testing"

	"ecsm"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/loopback"
	"ecsm/internal/testserver"
	"ecsm/signer"
)

var must = testserver.Must

func TestHandshake(t *testing.T) {
	conn := testserver.Start(t).Plain()
	keys := ecsmv1.NewKeyServiceClient(conn)

	for _, curve := range []ecsmv1.Curve{
		ecsmv1.Curve_CURVE_P256, ecsmv1.Curve_CURVE_P384, ecsmv1.Curve_CURVE_P521, ecsmv1.Curve_CURVE_ED25519,
	} {
		t.Run(curve.String(), func(t *testing.T) {
			ctx, name := t.Context(), "go-test/"+rand.Text()
			_, err := keys.CreateKey(ctx, &ecsmv1.CreateKeyRequest{
				Name: name, Curve: curve, Purpose: ecsmv1.KeyPurpose_KEY_PURPOSE_SIGN,
			})
			must(t, err)
			key, err := signer.New(ctx, conn, name)
			must(t, err)
			certificate, err := loopback.SelfSigned(key)
			must(t, err)
			// The certificate must outlive a rotation.
			_, err = keys.RotateKey(ctx, &ecsmv1.RotateKeyRequest{Name: name, Promote: true})
			must(t, err)

			for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
				state, err := loopback.Handshake(ctx, certificate, version)
				must(t, err)
				if state.Version != version || len(state.VerifiedChains) == 0 {
					t.Errorf("no verified handshake in %s", tls.VersionName(version))
				}
			}

			_, err = keys.DisableKey(ctx, &ecsmv1.DisableKeyRequest{Name: name})
			must(t, err)
			if _, err := loopback.Handshake(ctx, certificate, tls.VersionTLS13); err == nil {
				t.Error("a disabled key completed a handshake")
			}
			_, err = keys.DeleteKey(ctx, &ecsmv1.DeleteKeyRequest{Name: name})
			must(t, err)
		})
	}
}

func TestATLSServerThatRestartsAfterARotationStillMatchesItsCertificate(t *testing.T) {
	ctx := t.Context()
	client, err := ecsm.Config{Target: testserver.Start(t).Target}.Dial()
	must(t, err)
	defer client.Close()
	_, err = client.CreateKey(ctx, "web", ecsm.P256, ecsm.ForSigning)
	must(t, err)
	key, err := signer.New(ctx, client, "web")
	must(t, err)
	issued, err := loopback.SelfSigned(key)
	must(t, err)
	file := testserver.File(t, "subject=web\n%s", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issued.Leaf.Raw}))
	_, err = client.RotateKey(ctx, "web", ecsm.Promoted())
	must(t, err)

	loaded, err := signer.LoadCertificate(ctx, client, "web", file)
	must(t, err)
	_, err = loopback.Handshake(ctx, loaded, tls.VersionTLS13)
	must(t, err)
	for version, options := range map[uint32][]signer.Option{1: {signer.Version(1)}, 2: nil} {
		key, err := signer.New(ctx, client, "web", options...)
		must(t, err)
		issued.PrivateKey = key
		if _, err := loopback.Handshake(ctx, issued, tls.VersionTLS13); key.Version() != version || (err == nil) != (version == 1) {
			t.Errorf("version %d, wanted as %d: %v", key.Version(), version, err)
		}
	}

	refused := func(phrase string) {
		t.Helper()
		if _, err := signer.LoadCertificate(ctx, client, "web", file); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	_, err = client.DisableKey(ctx, "web", 1)
	must(t, err)
	refused(`version 1 of key "web" is not enabled`)
	must(t, client.DeleteKey(ctx, "web", 1))
	refused("has no version with that public key")
}
