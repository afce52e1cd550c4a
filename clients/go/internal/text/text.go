// Package text reads files that people have saved from an editor.
package text

import (
	"bytes"
	"errors"
	"os"
	"regexp"
)

// A key or a token that stands where the name of its file belongs.
var secret = regexp.MustCompile(`(?i)PRIVATE KEY-----|^\s*[0-9a-f]{32,}\s*$`)

// Trim drops a byte-order mark and the white space around the text.
func Trim(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

// ReadFile returns the file's trimmed text.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && secret.MatchString(path) {
		err = errors.New("what should be a file's name looks like its content, and is not shown; name the file")
	}
	return Trim(data), err
}
