// Keeps tokens, private keys and shared secrets off a network without TLS.

package ecsm

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

type guard struct {
	target  string
	exposed bool // Calls leave this machine in the clear, and the user has not allowed that.
}

func (g guard) refuse(what string) error {
	return status.Errorf(codes.InvalidArgument, "%s would travel to or from %s in the clear; turn on TLS, or set ECSM_INSECURE", what, g.target)
}

func (g guard) checkCall(ctx context.Context, options []grpc.CallOption) error {
	if g.exposed && hasOwnCredential(ctx, options) {
		return g.refuse("the token")
	}
	return nil
}

func (g guard) checkMessage(request any) error {
	if message, ok := request.(proto.Message); ok && g.exposed && movesSecret(message.ProtoReflect()) {
		return g.refuse("a private key or a shared secret")
	}
	return nil
}

// movesSecret tells whether any part of a request holds a private key or asks for a secret.
func movesSecret(message protoreflect.Message) (found bool) {
	switch message.Interface().(type) {
	case *ecsmv1.PrivateKey, *ecsmv1.GenerateKeyRequest, *ecsmv1.EcdhRequest:
		return true
	}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil || field.IsMap():
		case field.IsList():
			for i := 0; i < value.List().Len() && !found; i++ {
				found = movesSecret(value.List().Get(i).Message())
			}
		default:
			found = movesSecret(value.Message())
		}
		return !found
	})
	return found
}

type guardedStream struct {
	grpc.ClientStream
	guard guard
}

func (s guardedStream) SendMsg(request any) error {
	if err := s.guard.checkMessage(request); err != nil {
		return err
	}
	return s.ClientStream.SendMsg(request)
}
