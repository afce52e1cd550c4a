// Package ecsmjwt signs the tokens of github.com/golang-jwt/jwt/v5 with a stored key.
//
//	method, err := ecsmjwt.New(ctx, client, "tokens")
//	token, err := method.Issue(ctx, jwt.RegisteredClaims{Subject: "alice"})
//
// Every signature says which version made it, so a promotion is followed with no polling.
package ecsmjwt

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

// The deadline of a call that golang-jwt makes without a context.
const timeout = 10 * time.Second

var algorithms = map[ecsmv1.Curve]string{
	ecsmv1.Curve_CURVE_P256:      "ES256",
	ecsmv1.Curve_CURVE_P384:      "ES384",
	ecsmv1.Curve_CURVE_P521:      "ES512",
	ecsmv1.Curve_CURVE_SECP256K1: "ES256K",
	ecsmv1.Curve_CURVE_ED25519:   "EdDSA",
}

// Method is a jwt.SigningMethod for one stored key. It is safe for concurrent use. Its caller needs
// the permissions get and sign.
type Method struct {
	crypto ecsmv1.CryptoServiceClient
	keys   ecsmv1.KeyServiceClient
	name   string
	curve  ecsmv1.Curve

	// Deleted versions stay here, so that no other signs under their kid.
	versions atomic.Pointer[[]*ecsmv1.KeyVersion]
	primary  atomic.Pointer[ecsmv1.KeyVersion] // The version that the server last signed with.
	fetching chan struct{}                     // Holds a value while one caller fetches the key for all.
}

var _ jwt.SigningMethod = (*Method)(nil)

// New returns the method for a key. conn is an *ecsm.Client, or any other connection to a server.
func New(ctx context.Context, conn grpc.ClientConnInterface, name string) (*Method, error) {
	m := &Method{
		crypto:   ecsmv1.NewCryptoServiceClient(conn),
		keys:     ecsmv1.NewKeyServiceClient(conn),
		name:     name,
		fetching: make(chan struct{}, 1),
	}
	m.versions.Store(new([]*ecsmv1.KeyVersion))
	key, err := m.fetch(ctx)
	if err != nil {
		return nil, err
	}
	if m.curve = key.GetCurve(); m.Alg() == "" || key.GetPurpose() != ecsmv1.KeyPurpose_KEY_PURPOSE_SIGN {
		return nil, fmt.Errorf("key %q is no signing key on P-256, P-384, P-521, secp256k1 or Ed25519, which a JWT needs", name)
	}
	if _, err := m.follow(ctx, key.GetPrimaryVersion()); err != nil {
		return nil, err
	}
	return m, nil
}

// Alg returns ES256, ES384, ES512, ES256K or EdDSA.
func (m *Method) Alg() string { return algorithms[m.curve] }

// KeyID returns the kid of the version that was the primary at the last signature.
func (m *Method) KeyID() string { return m.primary.Load().GetKid() }

// Issue returns a token that is signed by the primary version, and has its kid.
func (m *Method) Issue(ctx context.Context, claims jwt.Claims) (string, error) {
	return m.IssueWithHeader(ctx, claims, nil)
}

// IssueWithHeader is Issue with more fields for the header. A kid among them replaces the key's.
func (m *Method) IssueWithHeader(ctx context.Context, claims jwt.Claims, header map[string]any) (string, error) {
	signAs := func(version *ecsmv1.KeyVersion, pinned uint32) (string, uint32, error) {
		token := jwt.NewWithClaims(m, claims)
		token.Header["kid"] = version.GetKid()
		maps.Copy(token.Header, header)
		input, err := token.SigningString()
		if err == nil {
			_, err = m.check(input)
		}
		if err != nil {
			return "", 0, err
		}
		signed, err := m.sign(ctx, input, pinned)
		if err != nil {
			return "", 0, err
		}
		return input + "." + token.EncodeSegment(signed.GetSignature()), signed.GetKeyVersion(), nil
	}
	expected := m.primary.Load()
	token, used, err := signAs(expected, 0)
	if err != nil || used == expected.GetVersion() {
		return token, err
	}
	promoted, err := m.follow(ctx, used)
	if err != nil {
		return "", err
	}
	token, _, err = signAs(promoted, used)
	return token, err
}

// Sign implements jwt.SigningMethod, for Token.SignedString, whose key may be a context or nil. It
// signs with the version that the header's kid names, if any, and otherwise with the primary.
func (m *Method) Sign(input string, key any) ([]byte, error) {
	ctx, cancel, err := contextOf(key)
	if err != nil {
		return nil, err
	}
	defer cancel()
	kid, err := m.check(input)
	if err != nil {
		return nil, err
	}
	signed, err := m.sign(ctx, input, 0)
	if err != nil {
		return nil, err
	}
	if used := signed.GetKeyVersion(); used != m.primary.Load().GetVersion() {
		if _, err := m.follow(ctx, used); err != nil {
			return nil, err
		}
	}
	named := m.find(func(version *ecsmv1.KeyVersion) bool { return version.GetKid() == kid })
	if named != nil && named.GetVersion() != signed.GetKeyVersion() {
		signed, err = m.sign(ctx, input, named.GetVersion())
	}
	return signed.GetSignature(), err
}

// Verify implements jwt.SigningMethod: the server checks the signature against every enabled
// version. jwt.Parse does not come here, but uses its own method and the public key.
func (m *Method) Verify(input string, signature []byte, key any) error {
	ctx, cancel, err := contextOf(key)
	if err != nil {
		return err
	}
	defer cancel()
	response, err := m.crypto.Verify(ctx, &ecsmv1.VerifyRequest{
		Key:       &ecsmv1.VerifyRequest_StoredKey{StoredKey: &ecsmv1.KeyRef{Name: m.name}},
		Input:     &ecsmv1.VerifyRequest_Message{Message: []byte(input)},
		Format:    ecsmv1.SignatureFormat_SIGNATURE_FORMAT_RAW,
		Signature: signature,
	})
	if err == nil && !response.GetValid() {
		return fmt.Errorf("%w: %s", jwt.ErrSignatureInvalid, response.GetReason())
	}
	return err
}

func contextOf(key any) (context.Context, context.CancelFunc, error) {
	switch key := key.(type) {
	case context.Context:
		return key, func() {}, nil
	case nil:
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		return ctx, cancel, nil
	}
	return nil, nil, fmt.Errorf("%w: the key is on the server, so pass a context or nil", jwt.ErrInvalidKeyType)
}

// check refuses a token that verifiers would misread, and returns its kid.
func (m *Method) check(input string) (string, error) {
	var parts [2]map[string]json.RawMessage
	first, second, _ := strings.Cut(input, ".")
	for i, segment := range []string{first, second} {
		encoded, err := base64.RawURLEncoding.DecodeString(segment)
		if err == nil {
			parts[i], err = readObject(encoded)
		}
		if err != nil {
			return "", fmt.Errorf("%w: %w", jwt.ErrTokenMalformed, err)
		}
	}
	header, claims := parts[0], parts[1]
	if string(header["alg"]) != `"`+m.Alg()+`"` {
		return "", fmt.Errorf("%w: alg is %s, but key %q signs as %s", jwt.ErrTokenMalformed, header["alg"], m.name, m.Alg())
	}
	var kid string
	if value, ok := header["kid"]; ok && (!isString(value) || json.Unmarshal(value, &kid) != nil) {
		return "", fmt.Errorf("%w: kid must be a string", jwt.ErrTokenMalformed)
	}
	if err := checkClaims(claims); err != nil {
		return "", fmt.Errorf("%w: %w", jwt.ErrTokenInvalidClaims, err)
	}
	return kid, nil
}

func (m *Method) sign(ctx context.Context, input string, version uint32) (*ecsmv1.SignResponse, error) {
	response, err := m.crypto.Sign(ctx, &ecsmv1.SignRequest{
		Key:    &ecsmv1.SignRequest_StoredKey{StoredKey: &ecsmv1.KeyRef{Name: m.name, Version: version}},
		Input:  &ecsmv1.SignRequest_Message{Message: []byte(input)},
		Format: ecsmv1.SignatureFormat_SIGNATURE_FORMAT_RAW,
	})
	if err != nil {
		return nil, fmt.Errorf("signing with key %q: %w", m.name, err)
	}
	return response, nil
}

// follow takes the version with this number for the primary, and fetches it if it is new.
func (m *Method) follow(ctx context.Context, number uint32) (*ecsmv1.KeyVersion, error) {
	select {
	case m.fetching <- struct{}{}:
		defer func() { <-m.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	numbered := func(version *ecsmv1.KeyVersion) bool { return version.GetVersion() == number }
	if m.find(numbered) == nil {
		if _, err := m.fetch(ctx); err != nil {
			return nil, err
		}
	}
	version := m.find(numbered)
	if version == nil {
		return nil, fmt.Errorf("key %q no longer has version %d", m.name, number)
	}
	m.primary.Store(version)
	return version, nil
}

func (m *Method) fetch(ctx context.Context) (*ecsmv1.Key, error) {
	response, err := m.keys.GetKey(ctx, &ecsmv1.GetKeyRequest{Name: m.name})
	if err != nil {
		return nil, fmt.Errorf("getting key %q: %w", m.name, err)
	}
	key := response.GetKey()
	if m.Alg() != "" && key.GetCurve() != m.curve {
		return nil, fmt.Errorf("key %q has been made anew on %v, and no longer signs as %s", m.name, key.GetCurve(), m.Alg())
	}
	versions := slices.Clone(key.GetVersions())
	for _, old := range *m.versions.Load() {
		if !slices.ContainsFunc(versions, func(version *ecsmv1.KeyVersion) bool { return version.GetKid() == old.GetKid() }) {
			versions = append(versions, old)
		}
	}
	m.versions.Store(&versions)
	return key, nil
}

func (m *Method) find(matches func(*ecsmv1.KeyVersion) bool) *ecsmv1.KeyVersion {
	for _, version := range *m.versions.Load() {
		if matches(version) {
			return version
		}
	}
	return nil
}
