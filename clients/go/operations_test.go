package ecsm_test

import (
	"bytes"
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"testing"
	"testing/iotest"

	"google.golang.org/grpc/codes"

	"ecsm"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
	"ecsm/signer"
)

var message = []byte("hello")

func newClient(t *testing.T) *ecsm.Client {
	t.Parallel()
	return dial(t, ecsm.Config{Target: testserver.Start(t).Target})
}

func wantInvalid(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ecsm.ErrInvalidSignature) {
		t.Errorf("got %v, want an invalid signature", err)
	}
}

func TestECDSAAgreesWithGo(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	digest, sha512 := sha512.Sum512(message), ecsm.Hash(ecsmv1.Hash_HASH_SHA512)
	for _, curve := range []elliptic.Curve{elliptic.P224(), elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		key, err := ecdsa.GenerateKey(curve, rand.Reader)
		must(t, err)
		private, public := ecsm.Private(key), ecsm.Public(key.Public())
		want, err := key.Sign(nil, digest[:], crypto.SHA512) // RFC 6979.
		must(t, err)
		signed, err := client.Sign(ctx, private, message, sha512, ecsm.Deterministic())
		must(t, err)
		if !bytes.Equal(signed.Signature, want) {
			t.Errorf("%s: got %x, want %x", curve.Params().Name, signed.Signature, want)
		}
		must(t, client.Verify(ctx, public, message, want, sha512))
		must(t, client.VerifyDigest(ctx, public, digest[:], want, sha512))
		wantInvalid(t, client.Verify(ctx, public, []byte("other"), want, sha512))

		signed, err = client.SignDigest(ctx, private, digest[:], sha512, ecsm.Raw(), ecsm.LowS(true), ecsm.RecoveryID(), ecsm.Mode(ecsmv1.Mode_MODE_THROUGHPUT))
		must(t, err)
		half := len(signed.Signature) / 2
		r, s := new(big.Int).SetBytes(signed.Signature[:half]), new(big.Int).SetBytes(signed.Signature[half:])
		if !ecdsa.Verify(&key.PublicKey, digest[:], r, s) || signed.RecoveryId == nil || signed.Execution.Mode != ecsmv1.Mode_MODE_THROUGHPUT {
			t.Errorf("%s: an option was lost in %v", curve.Params().Name, signed)
		}
		s.Sub(curve.Params().N, s).FillBytes(signed.Signature[half:])
		must(t, client.Verify(ctx, public, message, signed.Signature, sha512, ecsm.Raw()))
		wantInvalid(t, client.Verify(ctx, public, message, signed.Signature, sha512, ecsm.Raw(), ecsm.LowS(true)))
	}
}

func TestKeysAreReadAsPeopleHaveThem(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(private)
	spki, _ := x509.MarshalPKIXPublicKey(public)
	saved := func(kind string, der []byte) []byte {
		text := append([]byte("\ufeffCl\xe9 de test\n"), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
		return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	b64 := base64.RawURLEncoding.EncodeToString
	jwk := fmt.Sprintf("\ufeff\n"+`{"kty": "OKP", "crv": "Ed25519", "x": %q`, b64(public))
	want := ed25519.Sign(private, message)

	privateFiles := []any{pkcs8, saved("PRIVATE KEY", pkcs8), fmt.Appendf(nil, `%s, "d": %q}`, jwk, b64(private.Seed()))}
	for _, key := range append(privateFiles, private) {
		if signed, err := client.Sign(ctx, ecsm.Private(key), message); err != nil || !bytes.Equal(signed.Signature, want) {
			t.Errorf("a %T: %v, %v", key, signed, err)
		}
	}
	for _, key := range privateFiles { // Only the client says this, so nothing was sent.
		wantError(t, client.Verify(ctx, ecsm.Public(key), message, want), codes.InvalidArgument, "the file is a private key")
	}
	both := append(saved("PRIVATE KEY", pkcs8), saved("PUBLIC KEY", spki)...)
	for _, key := range []any{public, spki, both, saved("PUBLIC KEY", spki), []byte(jwk + "}"), &x509.Certificate{RawSubjectPublicKeyInfo: spki}} {
		must(t, client.Verify(ctx, ecsm.Public(key), message, want))
	}
	for phrase, key := range map[string]ecsm.Key{"not a private key": ecsm.Private("a name"), "given a public key": ecsm.Public(public), "given no key": {}} {
		_, err := client.Sign(ctx, key, message)
		wantError(t, err, codes.InvalidArgument, phrase)
	}
	wantError(t, client.Verify(ctx, ecsm.Private(private), message, want), codes.InvalidArgument, "given a private key")
}

func TestECDHAgreesWithGo(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	for _, curve := range []ecdh.Curve{ecdh.P256(), ecdh.P384(), ecdh.P521(), ecdh.X25519()} {
		own, _ := curve.GenerateKey(rand.Reader)
		peer, _ := curve.GenerateKey(rand.Reader)
		want, err := peer.ECDH(own.PublicKey())
		must(t, err)
		if got, err := client.ECDH(ctx, ecsm.Private(own), ecsm.Public(peer.PublicKey())); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v: got %x and %v, want %x", curve, got, err, want)
		}
		_, err = client.ImportKey(ctx, fmt.Sprint(curve), ecsm.Private(own), ecsm.ForECDH)
		must(t, err)
		want, _ = hkdf.Key(sha256.New, want, nil, "chat v1", 40)
		if got, err := client.DeriveKey(ctx, ecsm.Stored(fmt.Sprint(curve)), ecsm.Public(peer.PublicKey()), "chat v1", 40); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v: derived %x and %v, want %x", curve, got, err, want)
		}
	}
}

func TestLargeEd25519MessagesAgreeWithGo(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	public, private, _ := ed25519.GenerateKey(nil)
	_, err := client.ImportKey(ctx, "release", ecsm.Private(private), ecsm.ForSigning)
	must(t, err)
	file := make([]byte, 5<<20+7)
	rand.Read(file)
	for _, skipped := range []int{0, 100, len(file)} {
		want := ed25519.Sign(private, file[skipped:])
		for _, keys := range [][2]ecsm.Key{{ecsm.Stored("release"), ecsm.Stored("release")}, {ecsm.Private(private), ecsm.Public(public)}} {
			reader := bytes.NewReader(file)
			reader.Seek(int64(skipped), io.SeekStart)
			if signed, err := client.SignLarge(ctx, keys[0], reader); err != nil || !bytes.Equal(signed.Signature, want) {
				t.Fatalf("from byte %d: %v, %v", skipped, signed, err)
			}
			must(t, client.VerifyLarge(ctx, keys[1], bytes.NewReader(file[skipped:]), want))
			wantInvalid(t, client.VerifyLarge(ctx, keys[1], bytes.NewReader(file[1:]), want))
		}
	}
	adapter, err := signer.New(ctx, client, "release")
	must(t, err)
	for _, message := range [][]byte{file[:1<<20], file[:1<<20+1]} {
		if got, err := adapter.Sign(nil, message, crypto.Hash(0)); err != nil || !bytes.Equal(got, ed25519.Sign(private, message)) {
			t.Errorf("as a crypto.Signer, for %d bytes: %x, %v", len(message), got, err)
		}
	}
	_, err = client.SignLarge(ctx, ecsm.Stored("missing"), bytes.NewReader(file))
	wantError(t, err, codes.NotFound, "missing")

	// What was read before a failure must not pass for the whole message.
	broken := io.MultiReader(bytes.NewReader(file[:1<<20]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := client.VerifyLarge(ctx, ecsm.Public(public), broken, ed25519.Sign(private, file[:1<<20])); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want the reader's error", err)
	}
}
