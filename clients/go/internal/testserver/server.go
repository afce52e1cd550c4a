// Package testserver runs a real ecsmd for a test or a benchmark. ECSMD names the program.
package testserver

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Patience is how long a test waits for what must happen, on however slow a machine.
const Patience = 2 * time.Minute

// A Server is an ecsmd on loopback, which is killed when its test ends.
type Server struct {
	Target string

	t       testing.TB
	folder  string
	flags   []string
	process *exec.Cmd
	exited  chan struct{}
	metrics string
}

// Start returns once the server is serving. The flags override its defaults.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	if os.Getenv("ECSMD") == "" {
		t.Skip("ECSMD does not name the server's program; make test sets it")
	}
	s := &Server{Target: "127.0.0.1:0", t: t, folder: t.TempDir(), flags: flags}
	s.Resume()
	return s
}

// Resume starts a stopped server again, with its address and its keys.
func (s *Server) Resume() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.folder, "log"))
	Must(s.t, err)
	defer log.Close()
	defaults := []string{"--listen=" + s.Target, "--metrics_listen=127.0.0.1:0", "--data_dir=" + filepath.Join(s.folder, "data")}
	process, exited := exec.Command(os.Getenv("ECSMD"), slices.Concat(defaults, s.flags)...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	Must(s.t, process.Start())
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = process.Process.Kill()
		<-exited
	})
	s.process, s.exited = process, exited
	s.Target = s.logged(`\blistening on (unix:\S+|\S+:\d+)\W`)
	s.metrics = s.logged(`\bmetrics on (http://\S+:\d+)\W`)
}

func (s *Server) logged(pattern string) (found string) {
	s.t.Helper()
	Eventually(s.t, "ecsmd logs "+pattern, func() bool {
		log, _ := os.ReadFile(filepath.Join(s.folder, "log"))
		select {
		case <-s.exited:
			s.t.Fatalf("ecsmd has exited:\n%s", log)
		default:
		}
		if match := regexp.MustCompile(pattern).FindSubmatch(log); match != nil {
			found = string(match[1])
		}
		return found != ""
	})
	return found
}

// Stop sends the signal and waits for the server to exit.
func (s *Server) Stop(signal syscall.Signal) {
	s.Signal(signal)
	<-s.exited
}

// Signal sends one, such as SIGSTOP to freeze the server.
func (s *Server) Signal(signal syscall.Signal) { Must(s.t, s.process.Process.Signal(signal)) }

// Plain returns a connection with no retries and no batching.
func (s *Server) Plain(options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(s.Target, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	Must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// Get returns a page of the server's metrics port.
func (s *Server) Get(path string) []byte {
	response, err := http.Get(s.metrics + path)
	Must(s.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	Must(s.t, err)
	return page
}

// Metric returns the sum of the series of that name that have all the labels, written as a="b".
func (s *Server) Metric(name string, labels ...string) (sum float64) {
	for line := range strings.Lines(string(s.Get("/metrics"))) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && !slices.ContainsFunc(labels, lacks) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			Must(s.t, err)
			sum += value
		}
	}
	return sum
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatal("waited in vain until", what)
		}
	}
}

// File writes a file that lasts as long as the test, and returns its path.
func File(t testing.TB, format string, values ...any) string {
	path := filepath.Join(t.TempDir(), "file")
	Must(t, os.WriteFile(path, fmt.Appendf(nil, format, values...), 0o600))
	return path
}
