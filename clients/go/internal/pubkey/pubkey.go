// Package pubkey turns the public halves of stored keys into Go's own types.
package pubkey

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

// Parse reads encoded, the PEM of key or of one of its versions.
func Parse(key *ecsmv1.Key, encoded string) (crypto.PublicKey, error) {
	block, _ := pem.Decode([]byte(encoded))
	if block == nil {
		return nil, fmt.Errorf("key %q has no public key", key.GetName())
	}
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("key %q on %v: %w", key.GetName(), key.GetCurve(), err)
	}
	return public, nil
}
