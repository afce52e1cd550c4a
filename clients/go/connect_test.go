package ecsm_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"ecsm"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

// certify returns the files of a certificate for name, which is its own authority, and of its key.
func certify(t *testing.T, name string) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = name
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return testserver.File(t, "%s", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		testserver.File(t, "%s", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}))
}

// policyFlag lets the token "secret" and the certificate "caller" do everything, and "idle" nothing.
func policyFlag(t *testing.T) string {
	return "--policy_file=" + testserver.File(t, `identities:
  caller: {tokens: "sha256:%x", certificates: caller, allow: "*", grants: {keys: "*", operations: "*"}}
  idle: {tokens: "sha256:%x", allow: verify}
`, sha256.Sum256([]byte("secret")), sha256.Sum256([]byte("idle")))
}

// generateWith makes one call with a client that has only these variables.
func generateWith(t *testing.T, variables map[string]string) error {
	for _, name := range strings.Fields("TARGET TLS CA_FILE CLIENT_CERT CLIENT_KEY SERVER_NAME TOKEN TOKEN_FILE INSECURE TIMEOUT") {
		t.Setenv("ECSM_"+name, variables[name])
	}
	client, err := ecsm.Dial()
	if err == nil {
		defer client.Close()
		_, err = client.GenerateKey(t.Context(), ecsm.P256)
	}
	return err
}

func TestTheVariablesOfTheCommandLineWork(t *testing.T) {
	serverCert, serverKey := certify(t, "localhost")
	clientCert, clientKey := certify(t, "caller")
	server := testserver.Start(t, policyFlag(t), "--tls_cert_file="+serverCert, "--tls_key_file="+serverKey,
		"--tls_client_ca_file="+clientCert, "--tls_client_cert_optional")
	byName := strings.Replace(server.Target, "127.0.0.1", "localhost", 1)
	roots, err := os.ReadFile(serverCert)
	must(t, err)
	fromWindows := testserver.File(t, "\ufeff%s", bytes.ReplaceAll(roots, []byte("\n"), []byte("\r\n")))

	for _, variables := range []map[string]string{
		{"TARGET": byName, "CA_FILE": serverCert, "TOKEN": " secret\n", "TLS": "Yes", "TIMEOUT": "90.5"},
		{"TARGET": "dns:///" + byName, "CA_FILE": fromWindows, "TOKEN": "idle", "TOKEN_FILE": testserver.File(t, "\ufeffsecret\r\n\r\n")},
		{"TARGET": "ipv4:" + server.Target, "CA_FILE": serverCert, "SERVER_NAME": "localhost", "CLIENT_CERT": clientCert, "CLIENT_KEY": clientKey},
		{"TARGET": byName + " , " + server.Target, "CA_FILE": serverCert, "TOKEN": "secret"},
	} {
		if err := generateWith(t, variables); err != nil {
			t.Errorf("%v: %v", variables, err)
		}
	}
	wantError(t, generateWith(t, map[string]string{"TARGET": byName, "CA_FILE": serverCert}), codes.Unauthenticated, "")

	for phrase, variables := range map[string]map[string]string{
		"ECSM_TLS":                    {"TLS": "maybe"},
		"ECSM_TIMEOUT":                {"TIMEOUT": "30s"},
		"neither HOST:PORT":           {"TARGET": "https://" + byName},
		"holds no PEM certificate":    {"CA_FILE": serverKey},
		"is not shown":                {"CLIENT_CERT": clientCert, "CLIENT_KEY": "-----BEGIN PRIVATE KEY-----\nsecret"},
		"needs both":                  {"CLIENT_CERT": clientCert},
		"are not a PEM certificate":   {"CLIENT_CERT": clientCert, "CLIENT_KEY": serverKey},
		"one word of printable ASCII": {"TOKEN": "token: secret"},
	} {
		if variables["TARGET"] == "" {
			variables["TARGET"] = byName
		}
		if err := generateWith(t, variables); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %v, want %q", variables, err, phrase)
		}
	}
}

func TestAConnectionThatFailsSaysWhatToChange(t *testing.T) {
	t.Parallel()
	serverCert, serverKey := certify(t, "ecsm.test")
	otherCert, _ := certify(t, "other")
	plain := testserver.Start(t).Target
	secured := testserver.Start(t, "--tls_cert_file="+serverCert, "--tls_key_file="+serverKey, "--tls_client_ca_file="+otherCert).Target
	failures := make(chan func())
	cases := map[string]ecsm.Config{
		"no server is listening":       {Target: "unix:" + filepath.Join(t.TempDir(), "none")},
		"does not use TLS":             {Target: plain, TLS: true},
		"if it uses TLS":               {Target: secured},
		"name its CA":                  {Target: secured, ServerName: "ecsm.test", CAFile: otherCert},
		"set the server name":          {Target: secured, CAFile: serverCert},
		"check the client certificate": {Target: secured, ServerName: "ecsm.test", CAFile: serverCert},
	}
	for phrase, config := range cases {
		client := dial(t, config)
		go func() {
			_, err := client.GetKey(t.Context(), "any")
			failures <- func() { wantError(t, err, codes.Unavailable, phrase) }
		}()
	}
	for range cases {
		(<-failures)()
	}
}

func TestAUnixSocketCountsAsThisMachine(t *testing.T) {
	t.Parallel()
	folder, err := os.MkdirTemp("", "ecsm") // A socket's path has room for about 100 bytes.
	must(t, err)
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "100%#1.sock")
	testserver.Start(t, policyFlag(t), "--listen=unix:"+path)
	for _, target := range []string{"unix:" + path, "unix://" + path} {
		_, err := dial(t, ecsm.Config{Target: target, Token: "secret"}).GenerateKey(t.Context(), ecsm.P256)
		must(t, err)
	}
}

func TestATokenCanBeReplacedInItsFileOrForOneCall(t *testing.T) {
	t.Parallel()
	file := testserver.File(t, "idle")
	client := dial(t, ecsm.Config{Target: testserver.Start(t, policyFlag(t)).Target, TokenFile: file})
	_, err := client.GenerateKey(t.Context(), ecsm.P256)
	wantError(t, err, codes.PermissionDenied, "")
	_, err = client.GenerateKey(ecsm.WithToken(ecsm.WithToken(t.Context(), "idle"), "secret"), ecsm.P256)
	must(t, err)

	must(t, os.WriteFile(file, []byte("secret\n"), 0o600))
	testserver.Eventually(t, "the new token is sent", func() bool {
		time.Sleep(50 * time.Millisecond)
		_, err := client.GenerateKey(t.Context(), ecsm.P256)
		return err == nil
	})
}

func TestAfterAPauseNoCallSendsTheTokenThatTheKubeletHasReplaced(t *testing.T) {
	t.Parallel()
	volume := t.TempDir()
	project := func(token string) {
		must(t, os.Mkdir(filepath.Join(volume, token), 0o700))
		must(t, os.WriteFile(filepath.Join(volume, token, "token"), []byte(token), 0o600))
		must(t, os.Symlink(token, filepath.Join(volume, "..data_tmp")))
		must(t, os.Rename(filepath.Join(volume, "..data_tmp"), filepath.Join(volume, "..data")))
	}
	project("expired")
	file := filepath.Join(volume, "token")
	must(t, os.Symlink("..data/token", file))
	client := dial(t, ecsm.Config{Target: testserver.Start(t, policyFlag(t)).Target, TokenFile: file})
	project("secret")
	must(t, os.RemoveAll(filepath.Join(volume, "expired")))

	time.Sleep(1100 * time.Millisecond) // The pause.
	outcomes := make(chan error, 64)
	for range cap(outcomes) {
		go func() {
			_, err := client.GenerateKey(t.Context(), ecsm.P256)
			outcomes <- err
		}()
	}
	for range cap(outcomes) {
		must(t, <-outcomes)
	}
}

func TestNoSecretLeavesTheMachineInTheClear(t *testing.T) {
	t.Parallel()
	server, ctx := testserver.Start(t), t.Context()
	// The address is only for show: every connection goes to the test's server.
	config := ecsm.Config{Target: server.Target + ",192.0.2.1:50051", DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Target)
		}),
	}}
	pair, err := dial(t, ecsm.Config{Target: server.Target}).GenerateKey(ctx, ecsm.P256)
	must(t, err)
	private, public := ecsm.Private(pair.PrivateKey), ecsm.Public(pair.PublicKey)
	operation := &ecsmv1.Operation{Request: &ecsmv1.Operation_Sign{Sign: &ecsmv1.SignRequest{
		Key: &ecsmv1.SignRequest_PrivateKey{PrivateKey: pair.PrivateKey},
	}}}
	second := func(_ any, err error) error { return err }
	attempts := func(client *ecsm.Client) []error {
		stubs := ecsmv1.NewCryptoServiceClient(client)
		stream, err := stubs.Stream(ctx)
		must(t, err)
		return []error{
			second(client.Sign(ctx, private, nil)),
			second(client.ECDH(ctx, ecsm.Stored("agreeing"), public)),
			second(client.GenerateKey(ctx, ecsm.P256)),
			second(client.ImportKey(ctx, "imported", private, ecsm.ForSigning)),
			second(stubs.Batch(ctx, &ecsmv1.BatchRequest{Operations: []*ecsmv1.Operation{{}, operation, {}}})),
			stream.Send(&ecsmv1.StreamRequest{Operation: operation}),
			second(client.GetKey(ecsm.WithToken(ctx, "secret"), "stored")),
			second(stubs.Stream(ecsm.WithToken(ctx, "secret"))),
		}
	}

	exposed := dial(t, config)
	createP256(t, exposed, "stored")
	must(t, second(exposed.CreateKey(ctx, "agreeing", ecsm.P256, ecsm.ForECDH)))
	must(t, second(exposed.Sign(ctx, ecsm.Stored("stored"), nil)))
	before := server.Metric("ecsm_operations_total", `code="OK"`)
	for _, err := range append(attempts(exposed), second(exposed.SignLarge(ctx, private, strings.NewReader("")))) {
		wantError(t, err, codes.InvalidArgument, "in the clear")
	}
	if server.Metric("ecsm_operations_total", `code="OK"`) != before {
		t.Error("a refused call reached the server")
	}
	config.Token = "secret"
	wantError(t, second(config.Dial()), codes.InvalidArgument, "in the clear")

	config.Insecure = true
	must(t, errors.Join(attempts(dial(t, config))...))
	if printed := fmt.Sprintf("%v %+v %#v %x", private, private, private, private); strings.Contains(printed, "scalar") {
		t.Error("a private key can be printed:", printed)
	}
}
