// Package pushback keeps the server's time to retry with the error that it belongs to.
package pushback

import (
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/metadata"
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

// FromTrailer returns err with the wait that the trailer of its call names, if any.
func FromTrailer(err error, trailer metadata.MD) error {
	values := trailer.Get("grpc-retry-pushback-ms")
	if err == nil || len(values) != 1 {
		return err
	}
	millis, parseErr := strconv.ParseInt(values[0], 10, 33)
	if parseErr != nil {
		millis = -1 // As in gRPC's own retries, this forbids another attempt.
	}
	return Attach(err, time.Duration(millis)*time.Millisecond)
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
