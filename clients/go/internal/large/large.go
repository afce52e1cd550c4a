// Package large streams an Ed25519 message of up to 4 GiB to the server.
package large

import (
	"bytes"
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/pushback"
)

// MaxUnaryBytes is the longest message that Sign and Verify take.
const MaxUnaryBytes = 1 << 20

const chunkBytes = 256 << 10

// Sign signs the rest of message with the key that start names.
func Sign(ctx context.Context, client ecsmv1.CryptoServiceClient, start *ecsmv1.SignLargeRequest_Start, message io.ReadSeeker) (*ecsmv1.SignLargeResponse, error) {
	begin, beginErr := message.Seek(0, io.SeekCurrent)
	end, endErr := message.Seek(0, io.SeekEnd)
	if err := errors.Join(beginErr, endErr); err != nil {
		return nil, err
	}
	start.MessageBytes = proto.Uint64(uint64(max(end-begin, 0)))

	type request = ecsmv1.SignLargeRequest
	first := func(chunk []byte) *request {
		return &request{Part: &ecsmv1.SignLargeRequest_FirstPass{FirstPass: chunk}}
	}
	second := func(chunk []byte) *request {
		return &request{Part: &ecsmv1.SignLargeRequest_SecondPass{SecondPass: chunk}}
	}
	return upload(ctx, client.SignLarge, &request{Part: &ecsmv1.SignLargeRequest_Start_{Start: start}}, func(send func(*request) error) error {
		for _, pass := range []func([]byte) *request{first, second} {
			if _, err := message.Seek(begin, io.SeekStart); err != nil {
				return err
			}
			if err := inChunks(message, func(chunk []byte) error { return send(pass(chunk)) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// Verify checks the signature in start against the rest of message.
func Verify(ctx context.Context, client ecsmv1.CryptoServiceClient, start *ecsmv1.VerifyLargeRequest_Start, message io.Reader) (*ecsmv1.VerifyLargeResponse, error) {
	type request = ecsmv1.VerifyLargeRequest
	return upload(ctx, client.VerifyLarge, &request{Part: &ecsmv1.VerifyLargeRequest_Start_{Start: start}}, func(send func(*request) error) error {
		return inChunks(message, func(chunk []byte) error {
			return send(&request{Part: &ecsmv1.VerifyLargeRequest_Chunk{Chunk: chunk}})
		})
	})
}

// upload sends start and then the rest. If that fails it cancels the call, so that the server never
// takes a part of the message for the whole.
func upload[Request, Response any](
	ctx context.Context,
	open func(context.Context, ...grpc.CallOption) (grpc.ClientStreamingClient[Request, Response], error),
	start *Request,
	rest func(send func(*Request) error) error,
) (*Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx)
	if err != nil {
		return nil, err
	}
	answered := false // The server has ended the call, and its answer says why.
	send := func(request *Request) error {
		err := stream.Send(request)
		answered = err == io.EOF
		return err
	}
	if err = send(start); err == nil {
		err = rest(send)
	}
	if err != nil && !answered {
		return nil, err
	}
	response, err := stream.CloseAndRecv()
	return response, pushback.FromTrailer(err, stream.Trailer())
}

func inChunks(message io.Reader, take func([]byte) error) error {
	for {
		// gRPC may keep a message after it is sent, so each chunk is new.
		chunk := bytes.NewBuffer(make([]byte, 0, chunkBytes+bytes.MinRead))
		if count, err := chunk.ReadFrom(io.LimitReader(message, chunkBytes)); err != nil || count == 0 {
			return err
		}
		if err := take(chunk.Bytes()); err != nil {
			return err
		}
	}
}
