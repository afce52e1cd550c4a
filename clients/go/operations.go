// Signing, verifying, key agreement and key generation.

package ecsm

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

// ErrInvalidSignature is wrapped by the error for a signature that was checked and is wrong.
var ErrInvalidSignature = errors.New("the signature is not valid")

// An Option changes an operation. One that is about another operation has no effect.
type Option func(*settings)

type settings struct {
	hash          ecsmv1.Hash
	format        ecsmv1.SignatureFormat
	deterministic bool
	lowS          *bool
	recoveryID    bool
	cofactor      bool
	schedule      *ecsmv1.Schedule
}

func settingsOf(options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	return s
}

// Hash replaces the curve's usual hash: SHA-256 on P-256, SHA-384 on P-384, SHA-512 on P-521.
func Hash(hash ecsmv1.Hash) Option { return func(s *settings) { s.hash = hash } }

// Raw writes or reads an ECDSA signature as r then s, as JOSE does, in place of DER.
func Raw() Option {
	return func(s *settings) { s.format = ecsmv1.SignatureFormat_SIGNATURE_FORMAT_RAW }
}

// Deterministic signs with the nonce of RFC 6979.
func Deterministic() Option { return func(s *settings) { s.deterministic = true } }

// LowS says whether Sign returns, and Verify requires, an s in the lower half of the order.
func LowS(low bool) Option { return func(s *settings) { s.lowS = &low } }

// RecoveryID asks Sign for the recovery id.
func RecoveryID() Option { return func(s *settings) { s.recoveryID = true } }

// Cofactor makes ECDH multiply by the cofactor too, which matters on the B and K curves.
func Cofactor() Option { return func(s *settings) { s.cofactor = true } }

// Mode steers the server's scheduler. A call in latency mode is never batched.
func Mode(mode ecsmv1.Mode) Option {
	return func(s *settings) { s.schedule = &ecsmv1.Schedule{Mode: mode} }
}

// Sign signs a message of up to 1 MiB.
func (c *Client) Sign(ctx context.Context, key Key, message []byte, options ...Option) (*ecsmv1.SignResponse, error) {
	return c.sign(ctx, key, &ecsmv1.SignRequest{Input: &ecsmv1.SignRequest_Message{Message: message}}, options)
}

// SignDigest signs a digest with ECDSA.
func (c *Client) SignDigest(ctx context.Context, key Key, digest []byte, options ...Option) (*ecsmv1.SignResponse, error) {
	return c.sign(ctx, key, &ecsmv1.SignRequest{Input: &ecsmv1.SignRequest_Digest{Digest: digest}}, options)
}

func (c *Client) sign(ctx context.Context, key Key, request *ecsmv1.SignRequest, options []Option) (*ecsmv1.SignResponse, error) {
	if err := key.checkPrivate(); err != nil {
		return nil, err
	}
	if key.stored != nil {
		request.Key = &ecsmv1.SignRequest_StoredKey{StoredKey: key.stored}
	} else {
		request.Key = &ecsmv1.SignRequest_PrivateKey{PrivateKey: key.private}
	}
	s := settingsOf(options)
	request.Hash, request.Format, request.Schedule = s.hash, s.format, s.schedule
	request.Deterministic, request.LowS, request.WantRecoveryId = s.deterministic, s.lowS, s.recoveryID
	return c.crypto.Sign(ctx, request)
}

// Verify returns nil only for a valid signature. For a wrong one, the error is ErrInvalidSignature
// with the reason; any other error means that it could not be checked.
func (c *Client) Verify(ctx context.Context, key Key, message, signature []byte, options ...Option) error {
	return c.verify(ctx, key, &ecsmv1.VerifyRequest{Input: &ecsmv1.VerifyRequest_Message{Message: message}, Signature: signature}, options)
}

// VerifyDigest is Verify for an ECDSA digest that you have computed yourself.
func (c *Client) VerifyDigest(ctx context.Context, key Key, digest, signature []byte, options ...Option) error {
	return c.verify(ctx, key, &ecsmv1.VerifyRequest{Input: &ecsmv1.VerifyRequest_Digest{Digest: digest}, Signature: signature}, options)
}

func (c *Client) verify(ctx context.Context, key Key, request *ecsmv1.VerifyRequest, options []Option) error {
	if err := key.checkPublic(); err != nil {
		return err
	}
	if key.stored != nil {
		request.Key = &ecsmv1.VerifyRequest_StoredKey{StoredKey: key.stored}
	} else {
		request.Key = &ecsmv1.VerifyRequest_PublicKey{PublicKey: key.public}
	}
	s := settingsOf(options)
	request.Hash, request.Format, request.RequireLowS, request.Schedule = s.hash, s.format, s.lowS, s.schedule
	return verdict(c.crypto.Verify(ctx, request))
}

func verdict(response interface {
	GetValid() bool
	GetReason() string
}, err error) error {
	if err == nil && !response.GetValid() {
		return fmt.Errorf("%w: %s", ErrInvalidSignature, response.GetReason())
	}
	return err
}

// ECDH returns the shared secret of key and a Public peer. It is no key yet: see DeriveKey.
func (c *Client) ECDH(ctx context.Context, key, peer Key, options ...Option) ([]byte, error) {
	if err := cmp.Or(key.checkPrivate(), peer.check(peer.public != nil, "the peer's public key")); err != nil {
		return nil, err
	}
	s := settingsOf(options)
	request := &ecsmv1.EcdhRequest{PeerPublicKey: peer.public, Cofactor: s.cofactor, Schedule: s.schedule}
	if key.stored != nil {
		request.Key = &ecsmv1.EcdhRequest_StoredKey{StoredKey: key.stored}
	} else {
		request.Key = &ecsmv1.EcdhRequest_PrivateKey{PrivateKey: key.private}
	}
	response, err := c.crypto.Ecdh(ctx, request)
	return response.GetSharedSecret(), err
}

// DeriveKey is ECDH and then HKDF-SHA-256 with no salt, as in `ecsm ecdh --info`. Both sides must
// give the same info, which says what the key is for.
func (c *Client) DeriveKey(ctx context.Context, key, peer Key, info string, length int, options ...Option) ([]byte, error) {
	secret, err := c.ECDH(ctx, key, peer, options...)
	if err != nil {
		return nil, err
	}
	defer clear(secret)
	return hkdf.Key(sha256.New, secret, nil, info, length)
}

// GenerateKey returns a new pair, which the server does not keep.
func (c *Client) GenerateKey(ctx context.Context, curve ecsmv1.Curve, options ...Option) (*ecsmv1.GenerateKeyResponse, error) {
	return c.crypto.GenerateKey(ctx, &ecsmv1.GenerateKeyRequest{Curve: curve, Schedule: settingsOf(options).schedule})
}
