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

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"ecsm/internal/loopback"
	"ecsm/signer"
)

func main() {
	target := flag.String("target", cmp.Or(os.Getenv("ECSM_TARGET"), "127.0.0.1:50051"), "the ecsm server")
	name := flag.String("key", "tls", "the stored key, made with: ecsm keys create NAME")
	flag.Parse()
	if err := run(*target, *name); err != nil {
		fmt.Fprintln(os.Stderr, "handshake:", err)
		os.Exit(1)
	}
}

func run(target, name string) error {
	// Beyond loopback, pass credentials.NewTLS here.
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()))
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
