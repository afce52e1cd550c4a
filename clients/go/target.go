// From a target's text to the addresses of its replicas.

package ecsm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/resolver"
)

type target struct {
	uri      string    // What gRPC dials.
	replicas []replica // Empty if gRPC resolves uri itself.
	local    bool      // Nothing sent there leaves this machine.
}

type replica struct {
	host string
	port uint16
}

// A host that is named like a scheme is followed by its port.
var schemeOrPort = regexp.MustCompile(`^(unix|unix-abstract|dns|ipv4|ipv6):(\d+$)?`)

func parseTarget(text string) (target, error) {
	list := strings.TrimSpace(text)
	if found := schemeOrPort.FindStringSubmatch(list); found != nil && found[2] == "" {
		rest := strings.TrimPrefix(list[len(found[0]):], "///")
		switch {
		case found[1] == "unix":
			// gRPC reads a URL, in which a path's % or # would mean something else.
			path, err := filepath.Abs(list[len(found[0]):])
			return target{uri: (&url.URL{Scheme: "unix", Path: path}).String(), local: true}, err
		case found[1] == "unix-abstract":
			return target{uri: list, local: true}, nil
		case strings.HasPrefix(rest, "//"): // It names a DNS server.
			return target{uri: list}, nil
		}
		list = rest
	}
	parsed := target{local: true}
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		host, digits, splitErr := net.SplitHostPort(address)
		port, portErr := strconv.ParseUint(digits, 10, 16)
		if splitErr != nil || portErr != nil || port == 0 || host == "" || strings.ContainsAny(host, "/ ") {
			return target{}, fmt.Errorf("the target %q is neither HOST:PORT, like %s, nor unix:PATH", address, DefaultTarget)
		}
		if parsed.uri == "" {
			parsed.uri = scheme + ":///" + strings.ReplaceAll(address, "%", "%25")
		}
		ip, _ := netip.ParseAddr(host)
		parsed.local = parsed.local && (ip.IsLoopback() || strings.EqualFold(host, "localhost"))
		parsed.replicas = append(parsed.replicas, replica{host, uint16(port)})
	}
	return parsed, nil
}

const (
	scheme = "ecsm"
	// gRPC's own resolver waits 30 seconds between look-ups, which outlasts the retries of a call
	// to a server that has come back with a new address. It also takes only one name.
	lookUpInterval = 250 * time.Millisecond
	lookUpTimeout  = 10 * time.Second
)

// Scheme implements resolver.Builder.
func (target) Scheme() string { return scheme }

// Build implements resolver.Builder.
func (t target) Build(_ resolver.Target, conn resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &watcher{asked: make(chan struct{}, 1), cancel: cancel}
	w.running.Go(func() { w.watch(ctx, t.replicas, conn) })
	return w, nil
}

// A watcher looks the replicas up whenever a connection ends, and again after a failure.
type watcher struct {
	asked   chan struct{}
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (w *watcher) ResolveNow(resolver.ResolveNowOptions) {
	select {
	case w.asked <- struct{}{}:
	default:
	}
}

func (w *watcher) Close() {
	w.cancel()
	w.running.Wait()
}

func (w *watcher) watch(ctx context.Context, replicas []replica, conn resolver.ClientConn) {
	for {
		endpoints, err := lookUp(ctx, replicas)
		if len(endpoints) > 0 {
			_ = conn.UpdateState(resolver.State{Endpoints: endpoints}) // Only an empty list is refused.
		} else {
			conn.ReportError(err)
		}
		pause := lookUpInterval
		if err != nil {
			pause = time.Second
			w.ResolveNow(resolver.ResolveNowOptions{})
		}
		if sleep(ctx, pause) != nil {
			return
		}
		select {
		case <-w.asked:
		case <-ctx.Done():
			return
		}
	}
}

// lookUp returns the addresses that it found, even if some names have none.
func lookUp(ctx context.Context, replicas []replica) (endpoints []resolver.Endpoint, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	for _, replica := range replicas {
		// localhost counts as this machine, so no resolver gets a say in it.
		ips := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
		if !strings.EqualFold(replica.host, "localhost") {
			var failure error
			ips, failure = net.DefaultResolver.LookupNetIP(ctx, "ip", replica.host)
			err = errors.Join(err, failure)
		}
		for _, ip := range ips {
			address := resolver.Address{Addr: netip.AddrPortFrom(ip.Unmap(), replica.port).String()}
			endpoints = append(endpoints, resolver.Endpoint{Addresses: []resolver.Address{address}})
		}
	}
	return endpoints, err
}
