// Package gen holds the code generated from proto/. To regenerate it, put buf on PATH and run
// `go generate ./...`.
package gen

//go:generate buf generate ../../../proto
