// Bearer tokens: the client's own, and one for a single call.

package ecsm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"ecsm/internal/text"
)

const authorization = "authorization"

// WithToken returns a context whose calls carry this token in place of the client's. Calls with
// different tokens never share a batch.
func WithToken(ctx context.Context, token string) context.Context {
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		md = metadata.MD{}
	}
	md.Set(authorization, "Bearer "+strings.TrimSpace(token))
	return metadata.NewOutgoingContext(ctx, md)
}

func hasOwnCredential(ctx context.Context, options []grpc.CallOption) bool {
	return len(metadata.ValueFromOutgoingContext(ctx, authorization)) > 0 ||
		slices.ContainsFunc(options, func(option grpc.CallOption) bool {
			_, ok := option.(grpc.PerRPCCredsCallOption)
			return ok
		})
}

type token struct {
	file    string
	reading atomic.Pointer[reading]
}

type reading struct {
	header string
	at     time.Time
}

// newToken returns nil if the config has none.
func newToken(config Config) (*token, error) {
	t := &token{file: config.TokenFile}
	switch {
	case t.file != "":
		return t, t.read()
	case config.Token != "":
		return t, t.set(strings.TrimSpace(config.Token))
	}
	return nil, nil
}

func (t *token) set(word string) error {
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r < '!' || r > '~' }) {
		return errors.New("the token must be one word of printable ASCII")
	}
	t.reading.Store(&reading{"Bearer " + word, time.Now()})
	return nil
}

func (t *token) read() error {
	word, err := text.ReadFile(t.file)
	if err != nil {
		return err
	}
	if err := t.set(string(word)); err != nil {
		return fmt.Errorf("%s: %w", t.file, err)
	}
	return nil
}

// addTo returns ctx with the token, unless there is none or the call has its own.
func (t *token) addTo(ctx context.Context, options []grpc.CallOption) context.Context {
	if t == nil || hasOwnCredential(ctx, options) {
		return ctx
	}
	last := t.reading.Load()
	// Each call that finds the token old reads it, since after a long pause it may have expired.
	if t.file != "" && time.Since(last.at) > time.Second && t.read() != nil {
		// A file that is being replaced leaves the last token in use.
		t.reading.CompareAndSwap(last, &reading{last.header, time.Now()})
	}
	return metadata.AppendToOutgoingContext(ctx, authorization, t.reading.Load().header)
}
