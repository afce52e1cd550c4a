// Package pushback keeps the server's time to retry with the error that it belongs to.
package pushback

import (
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Attach returns err, a gRPC status, with wait as its RetryInfo detail.
func Attach(err error, wait time.Duration) error {
	detailed, failure := status.Convert(err).WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)})
	if failure != nil {
		return err
	}
	return detailed.Err()
}

// Of returns the wait that err carries, or 0.
func Of(err error) time.Duration {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			return info.GetRetryDelay().AsDuration()
		}
	}
	return 0
}
