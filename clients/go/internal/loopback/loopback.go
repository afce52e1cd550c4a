// Package loopback runs both ends of a TLS handshake, to show a crypto.Signer at work.
package loopback

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"net"
	"time"
)

const host = "localhost"

// SelfSigned returns a certificate for key, signed by key.
func SelfSigned(key crypto.Signer) (tls.Certificate, error) {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{host},
		NotAfter:     time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// Handshake serves certificate on a loopback port, to a client that trusts it alone.
func Handshake(ctx context.Context, certificate tls.Certificate, version uint16) (tls.ConnectionState, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return tls.ConnectionState{}, err
	}
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			config := &tls.Config{Certificates: []tls.Certificate{certificate}}
			err = tls.Server(conn, config).HandshakeContext(ctx)
		}
		served <- err
	}()

	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, ServerName: host, MaxVersion: version}}
	conn, err := dialer.DialContext(ctx, "tcp", listener.Addr().String())
	listener.Close()
	if err != nil {
		return tls.ConnectionState{}, errors.Join(err, <-served)
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState(), <-served
}
