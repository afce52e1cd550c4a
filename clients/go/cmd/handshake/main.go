// Handshake completes a TLS handshake in which the TLS server's key stays on an ecsm server.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"os"
	"time"

	"ecsm"
	"ecsm/internal/loopback"
	"ecsm/signer"
)

func main() {
	target := flag.String("target", "", "the ecsm server, in place of ECSM_TARGET")
	name := flag.String("key", "tls", "the stored key, made with: ecsm keys create NAME")
	flag.Parse()
	if err := run(*target, *name); err != nil {
		fmt.Fprintln(os.Stderr, "handshake:", err)
		os.Exit(1)
	}
}

func run(target, name string) error {
	config, err := ecsm.ConfigFromEnv()
	if err != nil {
		return err
	}
	config.Target = cmp.Or(target, config.Target)
	conn, err := config.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()

	key, err := signer.New(ctx, conn, name)
	if err != nil {
		return err
	}
	certificate, err := loopback.SelfSigned(key)
	if err != nil {
		return err
	}
	state, err := loopback.Handshake(ctx, certificate, tls.VersionTLS13)
	if err != nil {
		return err
	}
	fmt.Printf("Completed a %s handshake with the stored key %s\n", tls.VersionName(state.Version), name)
	return nil
}
