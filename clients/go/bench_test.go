package ecsm_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ecsm"
	"ecsm/batch"
	ecsmv1 "ecsm/gen/ecsm/v1"
	"ecsm/internal/testserver"
)

// The contenders take turns against one server, and each figure is the median of its rounds. Run:
//
//	ECSMD=... go test -run '^$' -bench . -benchtime 1x
const rounds = 7

type contender struct {
	name string
	sign func(ctx context.Context, key string, message []byte) (*ecsmv1.SignResponse, error)
}

// contenders returns the generated stubs first.
func contenders(b *testing.B, server *testserver.Server) (*ecsm.Client, []contender) {
	client := dial(b, ecsm.Config{Target: server.Target})
	through := func(name string, stubs ecsmv1.CryptoServiceClient) contender {
		return contender{name, func(ctx context.Context, key string, message []byte) (*ecsmv1.SignResponse, error) {
			return stubs.Sign(ctx, &ecsmv1.SignRequest{
				Key:   &ecsmv1.SignRequest_StoredKey{StoredKey: &ecsmv1.KeyRef{Name: key}},
				Input: &ecsmv1.SignRequest_Message{Message: message},
			})
		}}
	}
	return client, []contender{
		through("stubs", ecsmv1.NewCryptoServiceClient(server.Plain())),
		through("wrapped", ecsmv1.NewCryptoServiceClient(batch.Wrap(server.Plain()))),
		{"client", func(ctx context.Context, key string, message []byte) (*ecsmv1.SignResponse, error) {
			return client.Sign(ctx, ecsm.Stored(key), message)
		}},
	}
}

// call gives every contender's calls the same deadline of their own.
func (c contender) call(b *testing.B, key string, message []byte) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), ecsm.DefaultTimeout)
	defer cancel()
	signed, err := c.sign(ctx, key, message)
	if err != nil {
		b.Error(err)
	}
	return signed.GetSignature()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func BenchmarkManyCallers(b *testing.B) {
	for _, load := range []struct{ callers, keys int }{{200, 1}, {200, 200}, {16, 1}} {
		b.Run(fmt.Sprintf("callers=%d/keys=%d", load.callers, load.keys), func(b *testing.B) {
			server := testserver.Start(b)
			client, all := contenders(b, server)
			public := make([]*ecdsa.PublicKey, load.keys)
			for i := range public {
				public[i] = createP256(b, client, fmt.Sprint("key", i))
			}
			run := func(c contender) (rate, serverMicros float64) {
				var calls atomic.Int64
				var callers sync.WaitGroup
				cpu, start := server.Metric("process_cpu_seconds_total"), time.Now()
				messages, last := make([][]byte, load.callers), make([][]byte, load.callers)
				for i := range load.callers {
					callers.Go(func() {
						messages[i] = fmt.Appendf(nil, "%100d", i)
						for key := fmt.Sprint("key", i%load.keys); last[i] == nil || time.Since(start) < 400*time.Millisecond; calls.Add(1) {
							if last[i] = c.call(b, key, messages[i]); last[i] == nil {
								return
							}
						}
					})
				}
				callers.Wait()
				count := float64(calls.Load())
				rate, serverMicros = count/time.Since(start).Seconds(), (server.Metric("process_cpu_seconds_total")-cpu)*1e6/count
				for i, signature := range last {
					if digest := sha256.Sum256(messages[i]); !ecdsa.VerifyASN1(public[i%load.keys], digest[:], signature) {
						b.Fatalf("%s: caller %d has a wrong signature", c.name, i)
					}
				}
				return rate, serverMicros
			}
			figures := map[string][]float64{}
			for round := range rounds {
				for _, c := range all {
					rate, micros := run(c)
					figures[c.name+"-signs/s"] = append(figures[c.name+"-signs/s"], rate)
					figures[c.name+"-server-µs"] = append(figures[c.name+"-server-µs"], micros)
					if c.name != "stubs" {
						figures[c.name+"/stubs"] = append(figures[c.name+"/stubs"], rate/figures["stubs-signs/s"][round])
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range figures {
				b.ReportMetric(median(values), unit)
			}
		})
	}
}

func BenchmarkOneCaller(b *testing.B) {
	client, all := contenders(b, testserver.Start(b))
	createP256(b, client, "key")
	message, micros := make([]byte, 100), map[string][]float64{}
	for range 100 {
		for _, c := range all {
			for range 50 {
				start := time.Now()
				c.call(b, "key", message)
				micros[c.name] = append(micros[c.name], time.Since(start).Seconds()*1e6)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, values := range micros {
		b.ReportMetric(median(values), name+"-µs")
	}
	b.ReportMetric(median(micros["client"])/median(micros["stubs"]), "client/stubs")
}
