package ecsm_test

import (
	"crypto/ecdsa"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ecsm"
	"ecsm/internal/testserver"
)

var must = testserver.Must

func dial(t testing.TB, config ecsm.Config) *ecsm.Client {
	t.Helper()
	if config.Timeout == 0 {
		config.Timeout = testserver.Patience
	}
	client, err := config.Dial()
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func createP256(t testing.TB, client *ecsm.Client, name string) *ecdsa.PublicKey {
	t.Helper()
	key, err := client.CreateKey(t.Context(), name, ecsm.P256, ecsm.ForSigning)
	must(t, err)
	public, err := ecsm.PublicKeyOf(key)
	must(t, err)
	return public.(*ecdsa.PublicKey)
}

func wantError(t testing.TB, err error, code codes.Code, phrase string) {
	t.Helper()
	if err == nil || status.Code(err) != code || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %v with %q", err, code, phrase)
	}
}
