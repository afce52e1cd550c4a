// Package text reads files that people have saved from an editor.
package text

import (
	"bytes"
	"os"
)

// Trim drops a byte-order mark and the white space around the text.
func Trim(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

// ReadFile returns the file's trimmed text.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return Trim(data), err
}
