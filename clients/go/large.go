// Ed25519 on messages of up to 4 GiB, which are streamed to the server.

package ecsm

import (
	"context"
	"io"

	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/large"
)

// SignLarge signs the rest of message with Ed25519, reading it twice. It is not retried, and has no
// deadline but that of ctx. For ECDSA, hash the message and call SignDigest.
func (c *Client) SignLarge(ctx context.Context, key Key, message io.ReadSeeker) (*ecsmv1.SignLargeResponse, error) {
	if err := key.checkPrivate(); err != nil {
		return nil, err
	}
	start := &ecsmv1.SignLargeRequest_Start{}
	if key.stored != nil {
		start.Key = &ecsmv1.SignLargeRequest_Start_StoredKey{StoredKey: key.stored}
	} else {
		start.Key = &ecsmv1.SignLargeRequest_Start_PrivateKey{PrivateKey: key.private}
	}
	return large.Sign(ctx, c.crypto, start, message)
}

// VerifyLarge is Verify for an Ed25519 signature of a message of any length up to 4 GiB. It is not
// retried, and has no deadline but that of ctx.
func (c *Client) VerifyLarge(ctx context.Context, key Key, message io.Reader, signature []byte) error {
	if err := key.checkPublic(); err != nil {
		return err
	}
	start := &ecsmv1.VerifyLargeRequest_Start{Signature: signature}
	if key.stored != nil {
		start.Key = &ecsmv1.VerifyLargeRequest_Start_StoredKey{StoredKey: key.stored}
	} else {
		start.Key = &ecsmv1.VerifyLargeRequest_Start_PublicKey{PublicKey: key.public}
	}
	return verdict(large.Verify(ctx, c.crypto, start, message))
}
