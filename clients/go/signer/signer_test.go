package signer_test

import (
	"crypto/rand"
	"crypto/tls"
	"os"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/loopback"
	"ecsm/signer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHandshake(t *testing.T) {
	target := os.Getenv("ECSM_TARGET")
	if target == "" {
		t.Skip("ECSM_TARGET names no server; make test starts one")
	}
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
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
