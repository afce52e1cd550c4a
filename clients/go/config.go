// What a client is made from, and the variables that it shares with the ecsm command.

package ecsm

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"

	"ecsm/batch"
	"ecsm/internal/text"
)

// These stand in for a Config's empty fields.
const (
	DefaultTarget  = "127.0.0.1:50051"
	DefaultTimeout = 30 * time.Second
)

// Config says how to reach the servers. The zero value is a server on this machine, without TLS.
type Config struct {
	// Target is HOST:PORT, several of those separated by commas, or unix:PATH. Every address of a
	// name is a replica.
	Target string

	TLS        bool        // The next five fields imply it.
	CAFile     string      // PEM certificates to trust, in place of the system's.
	ClientCert string      // A PEM chain for mutual TLS, read again for each connection.
	ClientKey  string      // Its private key.
	ServerName string      // What the certificate names, if not the first host of Target.
	TLSConfig  *tls.Config // The four fields above are applied to a copy of this.

	Token     string // A bearer token.
	TokenFile string // Wins over Token. Read again each second, so that it can be replaced.
	// Insecure lets tokens, private keys and shared secrets leave this machine without TLS.
	Insecure bool

	// Timeout bounds a call, retries included, whose context has no deadline.
	Timeout time.Duration

	NoBatching   bool
	BatchOptions []batch.Option
	// DialOptions are for interceptors and the like. They cannot replace the TLS settings.
	DialOptions []grpc.DialOption
}

// ConfigFromEnv reads ECSM_TARGET, ECSM_TLS, ECSM_CA_FILE, ECSM_CLIENT_CERT, ECSM_CLIENT_KEY,
// ECSM_SERVER_NAME, ECSM_TOKEN, ECSM_TOKEN_FILE, ECSM_INSECURE and ECSM_TIMEOUT.
func ConfigFromEnv() (Config, error) {
	useTLS, tlsErr := switchFromEnv("ECSM_TLS")
	insecure, insecureErr := switchFromEnv("ECSM_INSECURE")
	timeout, timeoutErr := secondsFromEnv("ECSM_TIMEOUT")
	return Config{
		Target:     os.Getenv("ECSM_TARGET"),
		TLS:        useTLS,
		CAFile:     os.Getenv("ECSM_CA_FILE"),
		ClientCert: os.Getenv("ECSM_CLIENT_CERT"),
		ClientKey:  os.Getenv("ECSM_CLIENT_KEY"),
		ServerName: os.Getenv("ECSM_SERVER_NAME"),
		Token:      os.Getenv("ECSM_TOKEN"),
		TokenFile:  os.Getenv("ECSM_TOKEN_FILE"),
		Insecure:   insecure,
		Timeout:    timeout,
	}, errors.Join(tlsErr, insecureErr, timeoutErr)
}

func switchFromEnv(name string) (bool, error) {
	switch value := os.Getenv(name); strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "t", "yes", "y", "on":
		return true, nil
	case "", "0", "false", "f", "no", "n", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%s is %q, which is neither true nor false", name, value)
	}
}

func secondsFromEnv(name string) (time.Duration, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return 0, nil
	}
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || !(seconds > 0 && seconds <= 86400) {
		return 0, fmt.Errorf("%s is %q, which is not a number of seconds above 0 and up to 86400", name, value)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// tlsConfig returns nil for no TLS.
func (c Config) tlsConfig() (*tls.Config, error) {
	if !c.TLS && c.TLSConfig == nil && c.CAFile+c.ClientCert+c.ClientKey+c.ServerName == "" {
		return nil, nil
	}
	config := &tls.Config{}
	if c.TLSConfig != nil {
		config = c.TLSConfig.Clone()
	}
	if c.ServerName != "" {
		config.ServerName = c.ServerName
	}
	if c.CAFile != "" {
		roots, err := text.ReadFile(c.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("%s holds no PEM certificate", c.CAFile)
		}
	}
	if (c.ClientCert == "") != (c.ClientKey == "") {
		return nil, errors.New("mutual TLS needs both a certificate and its private key")
	}
	if c.ClientCert != "" {
		if _, err := c.clientCertificate(nil); err != nil {
			return nil, err
		}
		config.GetClientCertificate = c.clientCertificate
	}
	return config, nil
}

func (c Config) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	chain, chainErr := text.ReadFile(c.ClientCert)
	key, keyErr := text.ReadFile(c.ClientKey)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its unencrypted private key: %w", c.ClientCert, c.ClientKey, err)
	}
	return &pair, nil
}
