// The mistakes in a token that would otherwise be signed in silence.

package ecsmjwt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Of the year 9999, which some tokens give for never. As milliseconds, it passed in 1978.
const lastSecond = 253402300799

func readObject(encoded []byte) (fields map[string]json.RawMessage, err error) {
	// encoding/json writes a byte that is not UTF-8 as this escape, and a real U+FFFD as itself.
	replaced := bytes.Contains(bytes.ReplaceAll(encoded, []byte(`\\`), nil), []byte(`\ufffd`))
	if replaced || !utf8.Valid(encoded) {
		return nil, errors.New("some of its text is not UTF-8")
	}
	if err := json.Unmarshal(encoded, &fields); err != nil || fields == nil {
		return nil, errors.New("its header and its claims must be JSON objects")
	}
	return fields, nil
}

func isString(value json.RawMessage) bool { return value[0] == '"' }

// checkClaims holds the claims of RFC 7519, section 4.1, and OpenID Connect's auth_time to their types.
func checkClaims(claims map[string]json.RawMessage) error {
	for name, value := range claims {
		switch name {
		case "iss", "sub", "jti":
			if !isString(value) {
				return fmt.Errorf("%s must be a string", name)
			}
		case "aud":
			var list []json.RawMessage
			isOther := func(item json.RawMessage) bool { return !isString(item) }
			if !isString(value) && (json.Unmarshal(value, &list) != nil || list == nil || slices.ContainsFunc(list, isOther)) {
				return errors.New("aud must be a string or a list of strings")
			}
		case "exp", "nbf", "iat", "auth_time":
			seconds, err := strconv.ParseFloat(string(value), 64)
			if err != nil {
				return fmt.Errorf("%s must be seconds since 1970, such as jwt.NewNumericDate gives", name)
			}
			if math.Abs(seconds) > lastSecond {
				return fmt.Errorf("%s is %s, which looks like milliseconds; it must be seconds since 1970", name, value)
			}
		}
	}
	return nil
}
