// The four calls that a Batch can carry, and what a client can tell of their cost.

package batch

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

// A larger request goes alone: to send and hash it takes longer than a signature.
const maxItemBytes = 8 << 10

// cost is equal for operations that take about as long. A Batch is answered when its last item is
// done, so only those travel together.
type cost struct {
	method string
	curve  ecsmv1.Curve
	// The length of an encoded key, or the width of a known stored key. Both stand for the curve.
	size int
	// A stored key that is not known. It may be on any curve, and may wait for the key store.
	stored storedKey
}

type storedKey struct {
	name    string
	version uint32
}

type operation struct {
	request, response any
	cost              cost
}

type keyInRequest interface {
	GetCurve() ecsmv1.Curve
	GetDer() []byte
	GetPem() string
	GetJwk() string
}

// describe returns false for a call that must go alone.
func describe(method string, request, response any) (operation, bool) {
	op := operation{request, response, cost{method: method}}
	var schedule *ecsmv1.Schedule
	var fits bool
	withKey := func(key keyInRequest, ref *ecsmv1.KeyRef) {
		op.cost.curve = key.GetCurve()
		op.cost.size = len(key.GetDer()) + len(key.GetPem()) + len(key.GetJwk())
		op.cost.stored = storedKey{ref.GetName(), ref.GetVersion()}
	}
	switch request := request.(type) {
	case *ecsmv1.SignRequest:
		_, fits = response.(*ecsmv1.SignResponse)
		fits = fits && method == ecsmv1.CryptoService_Sign_FullMethodName
		withKey(request.GetPrivateKey(), request.GetStoredKey())
		schedule = request.GetSchedule()
	case *ecsmv1.VerifyRequest:
		_, fits = response.(*ecsmv1.VerifyResponse)
		fits = fits && method == ecsmv1.CryptoService_Verify_FullMethodName
		withKey(request.GetPublicKey(), request.GetStoredKey())
		schedule = request.GetSchedule()
	case *ecsmv1.EcdhRequest:
		_, fits = response.(*ecsmv1.EcdhResponse)
		fits = fits && method == ecsmv1.CryptoService_Ecdh_FullMethodName
		withKey(request.GetPrivateKey(), request.GetStoredKey())
		schedule = request.GetSchedule()
	case *ecsmv1.GenerateKeyRequest:
		_, fits = response.(*ecsmv1.GenerateKeyResponse)
		fits = fits && method == ecsmv1.CryptoService_GenerateKey_FullMethodName
		op.cost.curve = request.GetCurve()
		schedule = request.GetSchedule()
	}
	return op, fits && schedule.GetMode() != ecsmv1.Mode_MODE_LATENCY &&
		schedule.GetStrategy() == ecsmv1.Strategy_STRATEGY_UNSPECIFIED &&
		proto.Size(request.(proto.Message)) <= maxItemBytes
}

// encode returns a BatchRequest of this one operation. Encoded messages that are put end to end
// read as one, with all their operations.
func (op operation) encode() ([]byte, error) {
	item := &ecsmv1.Operation{}
	switch request := op.request.(type) {
	case *ecsmv1.SignRequest:
		item.Request = &ecsmv1.Operation_Sign{Sign: request}
	case *ecsmv1.VerifyRequest:
		item.Request = &ecsmv1.Operation_Verify{Verify: request}
	case *ecsmv1.EcdhRequest:
		item.Request = &ecsmv1.Operation_Ecdh{Ecdh: request}
	case *ecsmv1.GenerateKeyRequest:
		item.Request = &ecsmv1.Operation_GenerateKey{GenerateKey: request}
	}
	return proto.Marshal(&ecsmv1.BatchRequest{Operations: []*ecsmv1.Operation{item}})
}

// deliver fills in the caller's response.
func (op operation) deliver(result *ecsmv1.Result) error {
	var answer proto.Message
	switch op.response.(type) {
	case *ecsmv1.SignResponse:
		answer = result.GetSign()
	case *ecsmv1.VerifyResponse:
		answer = result.GetVerify()
	case *ecsmv1.EcdhResponse:
		answer = result.GetEcdh()
	case *ecsmv1.GenerateKeyResponse:
		answer = result.GetGenerateKey()
	}
	if !answer.ProtoReflect().IsValid() {
		return status.Error(codes.Internal, "the server's result is not for this operation")
	}
	response := op.response.(proto.Message)
	proto.Reset(response)
	proto.Merge(response, answer)
	return nil
}

// width returns the size of an answered operation's curve, in whole 64-bit words, or 0 if the
// answer does not show it. A signature holds two numbers, and DER adds less than 16 bytes.
func (op operation) width() int {
	switch response := op.response.(type) {
	case *ecsmv1.SignResponse:
		return len(response.GetSignature()) / 16
	case *ecsmv1.EcdhResponse:
		return len(response.GetSharedSecret()) / 8
	case *ecsmv1.VerifyResponse:
		if response.GetValid() {
			return len(op.request.(*ecsmv1.VerifyRequest).GetSignature()) / 16
		}
	}
	return 0
}

const (
	maxKnownKeys = 1 << 16
	knownFor     = time.Minute
)

// knownKeys holds the widths of the stored keys that have answered lately. The server has those in
// its cache, so calls for different ones of one width can share a Batch.
type knownKeys struct {
	widths map[cost]int
	since  time.Time
}

// refine returns the cost with a known key's width in place of its name.
func (k *knownKeys) refine(named cost) cost {
	if width := k.widths[named]; width > 0 && time.Since(k.since) < knownFor {
		return cost{method: named.method, size: width}
	}
	return named
}

func (k *knownKeys) remember(named cost, width int) {
	if k.widths == nil || len(k.widths) >= maxKnownKeys || time.Since(k.since) >= knownFor {
		k.widths, k.since = map[cost]int{}, time.Now()
	}
	k.widths[named] = width
}

func (k *knownKeys) forget(named cost) { delete(k.widths, named) }
