// One call on the wire, below the batching: the token goes on, and a failure is explained.

package ecsm

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"ecsm/internal/pushback"
)

type wire struct {
	conn   *grpc.ClientConn
	token  *token
	target string
	tls    bool
}

func (w *wire) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	var trailer metadata.MD
	err := w.conn.Invoke(w.token.addTo(ctx, options), method, request, response, append(slices.Clip(options), grpc.Trailer(&trailer))...)
	if err == nil {
		return nil
	}
	return pushback.FromTrailer(w.explain(err), trailer)
}

func (w *wire) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := w.conn.NewStream(w.token.addTo(ctx, options), desc, method, options...)
	return stream, w.explain(err)
}

// explain puts advice before gRPC's report of a connection that failed.
func (w *wire) explain(err error) error {
	if status.Code(err) != codes.Unavailable {
		return err
	}
	report := status.Convert(err).Message()
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(report, phrase) })
	}
	// gRPC adds no words of its own to a failure of a new connection's first write.
	hungUp := says("error reading server preface", "failed to write client preface") || strings.HasPrefix(report, "write ")
	var advice string
	switch {
	case says("Error while dialing") && says("connection refused", "no such file"):
		advice = "no server is listening at " + w.target + "; start ecsmd or check the target"
	case says("does not look like a TLS handshake"):
		advice = w.target + " does not use TLS; turn it off"
	case says("signed by unknown authority"):
		advice = w.target + " has an untrusted certificate; name its CA"
	case says("certificate is valid for", "cannot validate certificate for", "not valid for any names"):
		advice = "the certificate is not for " + w.target + "; set the server name"
	case hungUp && w.tls:
		advice = w.target + " hung up; check the client certificate"
	case hungUp:
		advice = w.target + " hung up; if it uses TLS, turn that on and name its CA"
	default:
		return err
	}
	return status.Errorf(codes.Unavailable, "%s (%s)", advice, report)
}
