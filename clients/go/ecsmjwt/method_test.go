package ecsmjwt_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"ecsm"
	"ecsm/ecsmjwt"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/pubkey"
	"ecsm/internal/testserver"
)

var (
	must  = testserver.Must
	alice = jwt.RegisteredClaims{Subject: "alice", ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
)

func newClient(t *testing.T) *ecsm.Client {
	client, err := ecsm.Config{Target: testserver.Start(t).Target}.Dial()
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func newMethod(t *testing.T, client *ecsm.Client, name string, curve ecsmv1.Curve) *ecsmjwt.Method {
	_, err := client.CreateKey(t.Context(), name, curve, ecsm.ForSigning)
	must(t, err)
	method, err := ecsmjwt.New(t.Context(), client, name)
	must(t, err)
	return method
}

// signerOf has golang-jwt verify a token with the version that its kid names, and returns that.
func signerOf(ctx context.Context, client *ecsm.Client, name, token string) (number uint32, err error) {
	key, err := client.GetKey(ctx, name)
	if err != nil {
		return 0, err
	}
	_, err = jwt.Parse(token, func(token *jwt.Token) (any, error) {
		for _, version := range key.Versions {
			if version.Kid == token.Header["kid"] {
				number = version.Version
				return pubkey.Parse(key, version.PublicKeyPem)
			}
		}
		return nil, fmt.Errorf("no version has the kid %v", token.Header["kid"])
	}, jwt.WithSubject("alice"), jwt.WithExpirationRequired())
	return number, err
}

func TestTokensFollowPromotionsAndMatchTheirKid(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	for _, curve := range []ecsmv1.Curve{ecsm.P256, ecsm.P384, ecsm.P521, ecsm.Ed25519} {
		name := curve.String()
		method := newMethod(t, client, name, curve)
		by := func(want uint32) func(string, error) {
			return func(token string, err error) {
				t.Helper()
				must(t, err)
				if got, err := signerOf(ctx, client, name, token); err != nil || got != want {
					t.Fatalf("%v: signed by version %d (%v), want %d", curve, got, err, want)
				}
			}
		}
		usualWay := func(kid string) (string, error) {
			token := jwt.NewWithClaims(method, alice)
			token.Header["kid"] = kid
			return token.SignedString(nil)
		}
		second := func(_ any, err error) { t.Helper(); must(t, err) }

		first := method.KeyID()
		second(client.RotateKey(ctx, name))
		by(1)(method.Issue(ctx, alice))
		second(client.PromoteKey(ctx, name, 2))
		second(client.DisableKey(ctx, name, 1))
		must(t, client.DeleteKey(ctx, name, 1))
		by(2)(method.Issue(ctx, alice))
		if token, err := usualWay(first); err == nil {
			t.Error("another version signed under a deleted one's kid:", token)
		}

		second(client.RotateKey(ctx, name, ecsm.Promoted()))
		by(2)(usualWay(method.KeyID())) // The header was written before the promotion was seen.
		by(3)(usualWay(method.KeyID()))
		second(client.PromoteKey(ctx, name, 2))
		by(2)(method.Issue(ctx, alice))
	}
}

func TestNoTokenGoesWrongDuringRotations(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	method := newMethod(t, client, "key", ecsm.P256)
	var callers sync.WaitGroup
	const last = 8
	for range 20 {
		callers.Go(func() {
			for version := uint32(0); version < last; {
				token, err := method.Issue(ctx, alice)
				if err == nil {
					version, err = signerOf(ctx, client, "key", token)
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range last - 1 {
		_, err := client.RotateKey(ctx, "key", ecsm.Promoted())
		must(t, err)
	}
	callers.Wait()
}

func TestACallerCanSetTheKidAndVerifyOnTheServer(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	method := newMethod(t, client, "key", ecsm.Secp256k1)
	text, err := method.IssueWithHeader(ctx, alice, map[string]any{"kid": "ABC123DEFG"})
	must(t, err)
	token, parts, _ := jwt.NewParser().ParseUnverified(text, jwt.MapClaims{}) // golang-jwt has no ES256K.
	if token.Header["kid"] != "ABC123DEFG" || token.Header["alg"] != "ES256K" {
		t.Error("the header is", token.Header)
	}
	signature, err := jwt.NewParser().DecodeSegment(parts[2])
	must(t, err)
	must(t, method.Verify(parts[0]+"."+parts[1], signature, ctx))
	if err := method.Verify(parts[0]+".e30", signature, nil); !errors.Is(err, jwt.ErrSignatureInvalid) {
		t.Error("other claims gave", err)
	}
}

func TestAWrongTokenIsRefusedAndARightOneIsNot(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	method := newMethod(t, client, "key", ecsm.P256)
	refused := func(phrase string) func(string, error) {
		return func(token string, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), phrase) {
				t.Errorf("got %q and %v, want %q", token, err, phrase)
			}
		}
	}
	for phrase, claims := range map[string]jwt.MapClaims{
		"looks like milliseconds": {"exp": time.Now().UnixMilli()},
		"nbf must be seconds":     {"nbf": time.Now()},
		"iat must be seconds":     {"iat": "1700000000"},
		"exp must be seconds":     {"exp": nil},
		"auth_time is 17":         {"auth_time": 1700000000000},
		"sub must be a string":    {"sub": 42},
		"aud must be a string or": {"aud": []any{"api", 1}},
		"not UTF-8":               {"profile": map[string]string{"name": "Ren\xe9e"}},
	} {
		refused(phrase)(method.Issue(ctx, claims))
		refused(phrase)(jwt.NewWithClaims(method, claims).SignedString(ctx))
	}
	refused("signs as ES256")(method.IssueWithHeader(ctx, alice, map[string]any{"alg": "none"}))
	refused("kid must be a string")(method.IssueWithHeader(ctx, alice, map[string]any{"kid": 7}))
	refused("pass a context or nil")(jwt.NewWithClaims(method, alice).SignedString([]byte("secret")))

	_, err := method.Issue(ctx, jwt.MapClaims{"aud": []string{"a", "b"}, "exp": 253402300799, "nbf": 1.5, "iat": 0, "name": "Renée \ufffd", "path": `C:\ufffd`, "EXP": "free"})
	must(t, err)
}

func TestAKeyThatCannotSignTokensIsRefused(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	_, err := client.CreateKey(ctx, "agreeing", ecsm.P256, ecsm.ForECDH)
	must(t, err)
	_, err = client.CreateKey(ctx, "small", ecsm.P224, ecsm.ForSigning)
	must(t, err)
	for _, name := range []string{"agreeing", "small", "missing"} {
		if _, err := ecsmjwt.New(ctx, client, name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}

	method := newMethod(t, client, "key", ecsm.P256)
	_, err = client.DisableKey(ctx, "key", ecsm.WholeKey)
	must(t, errors.Join(err, client.DeleteKey(ctx, "key", ecsm.WholeKey)))
	newMethod(t, client, "key", ecsm.P384)
	if token, err := method.Issue(ctx, alice); err == nil {
		t.Error("a P-384 key signed as ES256:", token)
	}
}
