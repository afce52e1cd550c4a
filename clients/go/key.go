// The key of an operation: one that the server holds, or one that travels with the request.

package ecsm

import (
	"bytes"
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/pubkey"
	"ecsm/internal/text"
)

// The curves that Go's own packages know, and secp256k1. Package ecsmv1 has the rest.
const (
	P224      = ecsmv1.Curve_CURVE_P224
	P256      = ecsmv1.Curve_CURVE_P256
	P384      = ecsmv1.Curve_CURVE_P384
	P521      = ecsmv1.Curve_CURVE_P521
	Secp256k1 = ecsmv1.Curve_CURVE_SECP256K1
	Ed25519   = ecsmv1.Curve_CURVE_ED25519
	X25519    = ecsmv1.Curve_CURVE_X25519
)

var curvesByName = map[string]ecsmv1.Curve{"P-224": P224, "P-256": P256, "P-384": P384, "P-521": P521, "X25519": X25519}

// A Key is made by Stored, StoredVersion, Private or Public. If they were given something that is
// no key, the call that uses it fails. Printing a Key shows no secret.
type Key struct {
	stored  *ecsmv1.KeyRef
	private *ecsmv1.PrivateKey
	public  *ecsmv1.PublicKey
	err     error
}

// Stored names a key that the server holds: its primary version, or for Verify any enabled one.
func Stored(name string) Key { return StoredVersion(name, 0) }

// StoredVersion names one version of a key that the server holds.
func StoredVersion(name string, version uint32) Key {
	return Key{stored: &ecsmv1.KeyRef{Name: name, Version: version}}
}

// Private takes an *ecdsa.PrivateKey, an ed25519.PrivateKey, an *ecdh.PrivateKey, an
// *ecsmv1.PrivateKey, or the []byte of a PEM, DER or JWK file.
func Private(key any) Key {
	scalar := func(curve ecsmv1.Curve, scalar []byte, err error) Key {
		return Key{private: &ecsmv1.PrivateKey{Curve: curve, Form: &ecsmv1.PrivateKey_Scalar{Scalar: scalar}}, err: err}
	}
	switch key := key.(type) {
	case *ecsmv1.PrivateKey:
		return Key{private: key}
	case *ecdsa.PrivateKey:
		encoded, err := key.Bytes()
		return scalar(curvesByName[key.Params().Name], encoded, err)
	case ed25519.PrivateKey:
		if len(key) == ed25519.PrivateKeySize {
			return scalar(Ed25519, key.Seed(), nil)
		}
	case *ecdh.PrivateKey:
		return scalar(curvesByName[fmt.Sprint(key.Curve())], key.Bytes(), nil)
	case []byte:
		private := &ecsmv1.PrivateKey{Form: &ecsmv1.PrivateKey_Der{Der: key}}
		if pem, jwk := asText(key); pem != "" {
			private.Form = &ecsmv1.PrivateKey_Pem{Pem: pem}
		} else if jwk != "" {
			private.Form = &ecsmv1.PrivateKey_Jwk{Jwk: jwk}
		}
		return Key{private: private}
	}
	return Key{err: fmt.Errorf("this %T is not a private key on an elliptic curve", key)}
}

// Public takes an *ecdsa.PublicKey, an ed25519.PublicKey, an *ecdh.PublicKey, an *x509.Certificate,
// an *ecsmv1.PublicKey, or the []byte of a PEM, DER or JWK file.
func Public(key any) Key {
	point := func(curve ecsmv1.Curve, point []byte, err error) Key {
		return Key{public: &ecsmv1.PublicKey{Curve: curve, Form: &ecsmv1.PublicKey_Point{Point: point}}, err: err}
	}
	switch key := key.(type) {
	case *ecsmv1.PublicKey:
		return Key{public: key}
	case *ecdsa.PublicKey:
		encoded, err := key.Bytes()
		return point(curvesByName[key.Params().Name], encoded, err)
	case ed25519.PublicKey:
		return point(Ed25519, key, nil)
	case *ecdh.PublicKey:
		return point(curvesByName[fmt.Sprint(key.Curve())], key.Bytes(), nil)
	case *x509.Certificate:
		return Public(key.RawSubjectPublicKeyInfo)
	case []byte:
		return publicInFile(key)
	}
	return Key{err: fmt.Errorf("this %T is not a public key on an elliptic curve", key)}
}

var (
	privateBlock  = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(-----END [A-Z0-9 ]*-----|$)`)
	privateMember = regexp.MustCompile(`"[dk]"\s*:\s*"`)
)

// publicInFile lets nothing else that the file may hold into a request, for a public key may travel
// in the clear.
func publicInFile(file []byte) Key {
	public := &ecsmv1.PublicKey{}
	pem, jwk := asText(file)
	pem = privateBlock.ReplaceAllString(pem, "")
	// In DER, a private key starts with a number, or if it is encrypted goes on with octets.
	var der struct{ First, Second asn1.RawValue }
	_, derErr := asn1.Unmarshal(file, &der)
	switch {
	case strings.Contains(pem, "PUBLIC KEY-----") || strings.Contains(pem, "CERTIFICATE-----"):
		public.Form = &ecsmv1.PublicKey_Pem{Pem: pem}
	case jwk != "" && !privateMember.MatchString(jwk):
		public.Form = &ecsmv1.PublicKey_Jwk{Jwk: jwk}
	case derErr == nil && der.First.Tag == asn1.TagSequence && der.Second.Tag != asn1.TagOctetString:
		public.Form = &ecsmv1.PublicKey_Der{Der: file}
	default:
		return Key{err: errors.New("the file is a private key, or is no public key or certificate in PEM, DER or JWK")}
	}
	return Key{public: public}
}

// asText returns a file's text as the form that it has. Both are empty for DER.
func asText(file []byte) (pem, jwk string) {
	trimmed := text.Trim(file)
	valid := strings.ToValidUTF8(string(trimmed), "?") // Protobuf carries no other text.
	switch {
	case bytes.HasPrefix(trimmed, []byte("{")):
		return "", valid
	case bytes.Contains(trimmed, []byte("-----BEGIN")):
		return valid, ""
	}
	return "", ""
}

// PublicKeyOf returns the public half of a stored key's primary version: an *ecdsa.PublicKey, an
// ed25519.PublicKey, or for X25519 an *ecdh.PublicKey.
func PublicKeyOf(key *ecsmv1.Key) (crypto.PublicKey, error) {
	return pubkey.Parse(key, key.GetPublicKeyPem())
}

func (k Key) String() string {
	switch {
	case k.stored != nil:
		return fmt.Sprintf("the stored key %q", k.stored.GetName())
	case k.private != nil:
		return "a private key"
	case k.public != nil:
		return "a public key"
	}
	return "no key"
}

// check returns an error if the key is broken or not of a kind that the call takes.
func (k Key) check(fits bool, needed string) error {
	if k.err != nil {
		return status.Error(codes.InvalidArgument, k.err.Error())
	}
	if !fits {
		return status.Errorf(codes.InvalidArgument, "this needs %s, and was given %v", needed, k)
	}
	return nil
}

func (k Key) checkPrivate() error {
	return k.check(k.stored != nil || k.private != nil, "a stored or private key")
}

func (k Key) checkPublic() error {
	return k.check(k.stored != nil || k.public != nil, "a stored or public key")
}
