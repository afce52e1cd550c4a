// Ed25519 on messages of up to 4 GiB, which are streamed to the server.

package ecsm

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

const chunkBytes = 256 << 10

// SignLarge signs the rest of message with Ed25519, reading it twice. It is not retried, and has no
// deadline but that of ctx. For ECDSA, hash the message and call SignDigest.
func (c *Client) SignLarge(ctx context.Context, key Key, message io.ReadSeeker) (*ecsmv1.SignLargeResponse, error) {
	if err := key.checkPrivate(); err != nil {
		return nil, err
	}
	begin, beginErr := message.Seek(0, io.SeekCurrent)
	end, endErr := message.Seek(0, io.SeekEnd)
	if err := errors.Join(beginErr, endErr); err != nil {
		return nil, err
	}
	start := &ecsmv1.SignLargeRequest_Start{MessageBytes: proto.Uint64(uint64(max(end-begin, 0)))}
	if key.stored != nil {
		start.Key = &ecsmv1.SignLargeRequest_Start_StoredKey{StoredKey: key.stored}
	} else {
		start.Key = &ecsmv1.SignLargeRequest_Start_PrivateKey{PrivateKey: key.private}
	}
	type request = ecsmv1.SignLargeRequest
	return upload(ctx, c.crypto.SignLarge, &request{Part: &ecsmv1.SignLargeRequest_Start_{Start: start}}, func(send func(*request) error) error {
		for _, pass := range []func([]byte) *request{
			func(chunk []byte) *request {
				return &request{Part: &ecsmv1.SignLargeRequest_FirstPass{FirstPass: chunk}}
			},
			func(chunk []byte) *request {
				return &request{Part: &ecsmv1.SignLargeRequest_SecondPass{SecondPass: chunk}}
			},
		} {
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

// VerifyLarge is Verify for an Ed25519 signature of a message of any length up to 4 GiB. It is not
// retried, and has no deadline but that of ctx.
func (c *Client) VerifyLarge(ctx context.Context, key Key, message io.Reader, signature []byte) error {
	if err := key.checkPublic(); err != nil {
		return err
	}
	start := &ecsmv1.VerifyLargeRequest_Start{Signature: signature}
	if key.stored != nil {
		start.Key = &ecsmv1.VerifyLargeRequest_Start_StoredKey{StoredKey: key.stored}
	} else {
		start.Key = &ecsmv1.VerifyLargeRequest_Start_PublicKey{PublicKey: key.public}
	}
	type request = ecsmv1.VerifyLargeRequest
	return verdict(upload(ctx, c.crypto.VerifyLarge, &request{Part: &ecsmv1.VerifyLargeRequest_Start_{Start: start}}, func(send func(*request) error) error {
		return inChunks(message, func(chunk []byte) error {
			return send(&request{Part: &ecsmv1.VerifyLargeRequest_Chunk{Chunk: chunk}})
		})
	}))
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
	return response, withPushback(err, stream.Trailer())
}

func inChunks(message io.Reader, take func([]byte) error) error {
	for {
		// gRPC may keep a message after it is sent, so each chunk is new.
		chunk, err := io.ReadAll(io.LimitReader(message, chunkBytes))
		if err != nil || len(chunk) == 0 {
			return err
		}
		if err := take(chunk); err != nil {
			return err
		}
	}
}
