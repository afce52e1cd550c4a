// Package signer makes a key that an ecsm server holds usable as a crypto.Signer, and so as the
// private key of a TLS certificate, a certificate request or a CA.
package signer

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc"

	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/large"
	"ecsm/internal/pubkey"
	"ecsm/internal/text"
)

// crypto.Signer has no context, so each call gets this deadline.
const signTimeout = 10 * time.Second

var hashes = map[crypto.Hash]ecsmv1.Hash{
	crypto.SHA224: ecsmv1.Hash_HASH_SHA224,
	crypto.SHA256: ecsmv1.Hash_HASH_SHA256,
	crypto.SHA384: ecsmv1.Hash_HASH_SHA384,
	crypto.SHA512: ecsmv1.Hash_HASH_SHA512,
}

// Signer signs with one version of a stored key. It is safe for concurrent use.
type Signer struct {
	client ecsmv1.CryptoServiceClient
	ref    *ecsmv1.KeyRef
	public crypto.PublicKey
}

// An Option chooses the version that signs. Without one it is the present primary, which after a
// rotation and a restart no longer matches a certificate that was issued before.
type Option func(*choice)

type choice struct {
	matches func(*ecsmv1.KeyVersion, crypto.PublicKey) bool
	what    string
}

// Version chooses a version by its number.
func Version(number uint32) Option {
	return func(c *choice) {
		c.what = fmt.Sprint("version ", number)
		c.matches = func(version *ecsmv1.KeyVersion, _ crypto.PublicKey) bool { return version.GetVersion() == number }
	}
}

// Matching chooses the version that has this public key, such as a certificate's.
func Matching(wanted crypto.PublicKey) Option {
	return func(c *choice) {
		c.what = "version with that public key"
		c.matches = func(_ *ecsmv1.KeyVersion, public crypto.PublicKey) bool {
			return public.(interface{ Equal(crypto.PublicKey) bool }).Equal(wanted)
		}
	}
}

// New returns a Signer for one version of a key. It stays with that version after a rotation, so
// that it always matches Public. Go knows P-224, P-256, P-384, P-521 and Ed25519.
//
// conn is an *ecsm.Client, or any other connection to a server.
func New(ctx context.Context, conn grpc.ClientConnInterface, name string, options ...Option) (*Signer, error) {
	response, err := ecsmv1.NewKeyServiceClient(conn).GetKey(ctx, &ecsmv1.GetKeyRequest{Name: name})
	if err != nil {
		return nil, fmt.Errorf("getting key %q: %w", name, err)
	}
	key := response.GetKey()
	if key.GetPurpose() != ecsmv1.KeyPurpose_KEY_PURPOSE_SIGN {
		return nil, fmt.Errorf("key %q is not for signing", name)
	}
	if key.GetState() != ecsmv1.KeyState_KEY_STATE_ENABLED {
		return nil, fmt.Errorf("key %q is not enabled", name)
	}
	var chosen choice
	Version(key.GetPrimaryVersion())(&chosen)
	for _, option := range options {
		option(&chosen)
	}
	for _, version := range key.GetVersions() {
		public, err := pubkey.Parse(key, version.GetPublicKeyPem())
		if err != nil {
			return nil, err
		}
		if !chosen.matches(version, public) {
			continue
		}
		if version.GetState() != ecsmv1.KeyState_KEY_STATE_ENABLED {
			return nil, fmt.Errorf("version %d of key %q is not enabled", version.GetVersion(), name)
		}
		ref := &ecsmv1.KeyRef{Name: name, Version: version.GetVersion()}
		return &Signer{ecsmv1.NewCryptoServiceClient(conn), ref, public}, nil
	}
	return nil, fmt.Errorf("key %q has no %s", name, chosen.what)
}

// LoadCertificate is tls.LoadX509KeyPair for a stored key. It reads a PEM chain, the leaf first, and
// signs with the version that the leaf was issued for, whichever is the primary.
func LoadCertificate(ctx context.Context, conn grpc.ClientConnInterface, name, chainFile string) (tls.Certificate, error) {
	rest, err := text.ReadFile(chainFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	var chain [][]byte
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			chain = append(chain, block.Bytes)
		}
	}
	if len(chain) == 0 {
		return tls.Certificate{}, fmt.Errorf("%s holds no PEM certificate", chainFile)
	}
	leaf, err := x509.ParseCertificate(chain[0])
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s: %w", chainFile, err)
	}
	key, err := New(ctx, conn, name, Matching(leaf.PublicKey))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s: %w", chainFile, err)
	}
	return tls.Certificate{Certificate: chain, PrivateKey: key, Leaf: leaf}, nil
}

// Version returns the number of the version that signs.
func (s *Signer) Version() uint32 { return s.ref.GetVersion() }

// Public returns an *ecdsa.PublicKey or an ed25519.PublicKey.
func (s *Signer) Public() crypto.PublicKey { return s.public }

// Sign signs a digest with ECDSA, or a whole message with Ed25519. The server supplies the
// randomness.
func (s *Signer) Sign(_ io.Reader, data []byte, opts crypto.SignerOpts) ([]byte, error) {
	request := &ecsmv1.SignRequest{Key: &ecsmv1.SignRequest_StoredKey{StoredKey: s.ref}}
	if _, isEd25519 := s.public.(ed25519.PublicKey); isEd25519 {
		if variant, ok := opts.(*ed25519.Options); opts != nil && opts.HashFunc() != 0 || ok && variant.Context != "" {
			return nil, fmt.Errorf("ecsm has plain Ed25519 only, with no hash or context")
		}
		if len(data) > large.MaxUnaryBytes {
			return s.signLarge(data)
		}
		request.Input = &ecsmv1.SignRequest_Message{Message: data}
	} else {
		// ECDSA callers may pass no options; the server then expects the curve's usual hash.
		if opts != nil {
			var known bool
			if request.Hash, known = hashes[opts.HashFunc()]; !known {
				return nil, fmt.Errorf("ecsm does not sign digests of %v", opts.HashFunc())
			}
		}
		request.Input = &ecsmv1.SignRequest_Digest{Digest: data}
	}
	ctx, cancel := context.WithTimeout(context.Background(), signTimeout)
	defer cancel()
	response, err := s.client.Sign(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("signing with key %q: %w", s.ref.GetName(), err)
	}
	return response.GetSignature(), nil
}

// signLarge is for the likes of a long revocation list. It allows a second more for each MiB.
func (s *Signer) signLarge(message []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), signTimeout+time.Duration(len(message)>>20)*time.Second)
	defer cancel()
	start := &ecsmv1.SignLargeRequest_Start{Key: &ecsmv1.SignLargeRequest_Start_StoredKey{StoredKey: s.ref}}
	response, err := large.Sign(ctx, s.client, start, bytes.NewReader(message))
	if err != nil {
		return nil, fmt.Errorf("signing with key %q: %w", s.ref.GetName(), err)
	}
	return response.GetSignature(), nil
}
