// Package ecsm is the client of ecsm, a service for elliptic-curve keys.
//
//	client, err := ecsm.Dial()
//	signed, err := client.Sign(ctx, ecsm.Stored("demo"), message)
//
// A Client balances over replicas, retries, and sends concurrent calls as batches. Errors from the
// server are gRPC statuses, which status.Code reads. Packages signer and ecsmjwt adapt a stored key
// to crypto.Signer and to golang-jwt.
package ecsm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/balancer/leastrequest"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"ecsm/batch"
	ecsmv1 "ecsm/gen/ecsm/v1"
)

// A call goes to the replica with the fewest unanswered, so one that is slow or frozen gets few.
const serviceConfig = `{"loadBalancingConfig": [{"` + leastrequest.Name + `": {"choiceCount": 10}}]}`

// A full page of keys with many versions is larger than gRPC's default.
const maxResponseBytes = 64 << 20

// Client is safe for concurrent use; make one and share it. It is also a connection, so the
// generated stubs work on it, with the same batching and retries.
type Client struct {
	conn    *grpc.ClientConn
	attempt grpc.ClientConnInterface // The batching, if any, on a wire.
	guard   guard
	timeout time.Duration
	crypto  ecsmv1.CryptoServiceClient
	keys    ecsmv1.KeyServiceClient
}

// Dial returns a client for ConfigFromEnv.
func Dial() (*Client, error) {
	config, err := ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	return config.Dial()
}

// Dial checks the settings and returns a client, which connects at its first call.
func (c Config) Dial() (*Client, error) {
	name := cmp.Or(c.Target, DefaultTarget)
	target, err := parseTarget(name)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	token, err := newToken(c)
	if err != nil {
		return nil, err
	}
	guard := guard{target: name, exposed: tlsConfig == nil && !target.local && !c.Insecure}
	if guard.exposed && token != nil {
		return nil, guard.refuse("the token")
	}

	transport := insecure.NewCredentials()
	if tlsConfig != nil {
		transport = credentials.NewTLS(tlsConfig)
	}
	options := slices.Concat([]grpc.DialOption{
		grpc.WithResolvers(target),
		grpc.WithDefaultServiceConfig(serviceConfig),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
		// Drops a frozen replica 13 seconds after its last word. gRPC pings no more often than this.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 3 * time.Second, PermitWithoutStream: true}),
		// Finds a restarted server within a second, where gRPC would wait up to two minutes.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
	}, c.DialOptions, []grpc.DialOption{grpc.WithTransportCredentials(transport)})
	if target.local {
		options = append(options, grpc.WithNoProxy())
	}
	conn, err := grpc.NewClient(target.uri, options...)
	if err != nil {
		return nil, err
	}

	client := &Client{conn: conn, guard: guard, timeout: cmp.Or(c.Timeout, DefaultTimeout)}
	client.attempt = &wire{conn: conn, token: token, target: name, tls: tlsConfig != nil}
	if !c.NoBatching {
		client.attempt = batch.Wrap(client.attempt, append(slices.Clip(c.BatchOptions), batch.ReturnRefusals())...)
	}
	client.crypto, client.keys = ecsmv1.NewCryptoServiceClient(client), ecsmv1.NewKeyServiceClient(client)
	return client, nil
}

// Close ends the connections, and with them any call in progress.
func (c *Client) Close() error { return c.conn.Close() }

// Invoke implements grpc.ClientConnInterface.
func (c *Client) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if err := cmp.Or(c.guard.checkCall(ctx, options), c.guard.checkMessage(request)); err != nil {
		return err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	attempt := func() error { return c.attempt.Invoke(ctx, method, request, response, options...) }
	if change, ok := request.(changeRequest); ok {
		change = identified(change)
		request = change
		return quoteID(c.retry(ctx, request, attempt), change)
	}
	return c.retry(ctx, request, attempt)
}

// NewStream implements grpc.ClientConnInterface. A stream has no default deadline and no retries.
func (c *Client) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if err := c.guard.checkCall(ctx, options); err != nil {
		return nil, err
	}
	stream, err := c.attempt.NewStream(ctx, desc, method, options...)
	if err != nil || !c.guard.exposed {
		return stream, err
	}
	return guardedStream{stream, c.guard}, nil
}
