// Package signer makes a key that an ecsm server holds usable as a crypto.Signer, and so as the
// private key of a TLS certificate, a certificate request or a CA.
package signer

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc"

	ecsmv1 "ecsm/gen/ecsm/v1"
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

// New returns a Signer for the key's present primary version. It stays with that version after a
// rotation, so that it always matches Public. Go knows P-224, P-256, P-384, P-521 and Ed25519.
func New(ctx context.Context, conn grpc.ClientConnInterface, name string) (*Signer, error) {
	response, err := ecsmv1.NewKeyServiceClient(conn).GetKey(ctx, &ecsmv1.GetKeyRequest{Name: name})
	if err != nil {
		return nil, fmt.Errorf("getting key %q: %w", name, err)
	}
	key := response.GetKey()
	if key.GetPurpose() != ecsmv1.KeyPurpose_KEY_PURPOSE_SIGN {
		return nil, fmt.Errorf("key %q is not for signing", name)
	}
	block, _ := pem.Decode([]byte(key.GetPublicKeyPem()))
	if block == nil {
		return nil, fmt.Errorf("key %q has no public key", name)
	}
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("key %q on %v: %w", name, key.GetCurve(), err)
	}
	ref := &ecsmv1.KeyRef{Name: name, Version: key.GetPrimaryVersion()}
	return &Signer{ecsmv1.NewCryptoServiceClient(conn), ref, public}, nil
}

// Public returns an *ecdsa.PublicKey or an ed25519.PublicKey.
func (s *Signer) Public() crypto.PublicKey { return s.public }

// Sign signs a digest with ECDSA, or a whole message with Ed25519. The server supplies the
// randomness.
func (s *Signer) Sign(_ io.Reader, data []byte, opts crypto.SignerOpts) ([]byte, error) {
	request := &ecsmv1.SignRequest{Key: &ecsmv1.SignRequest_StoredKey{StoredKey: s.ref}}
	if _, isEd25519 := s.public.(ed25519.PublicKey); isEd25519 {
		if variant, ok := opts.(*ed25519.Options); opts.HashFunc() != 0 || ok && variant.Context != "" {
			return nil, fmt.Errorf("ecsm has plain Ed25519 only, with no hash or context")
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
