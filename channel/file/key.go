package file

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

// ReadKey reads a key file: KeySize raw bytes, or those bytes in hex or base64. Text may have a
// byte order mark, and white space anywhere. Errors never show the file's content.
func ReadKey(path string) ([]byte, error) {
	const longerThanAnyKey = 4096
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key: %w", err)
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, longerThanAnyKey))
	if err != nil {
		return nil, fmt.Errorf("cannot read the key: %w", err)
	}
	key, problem := parseKey(content)
	if key == nil {
		return nil, fmt.Errorf("the key file %s %s; it must hold %d random bytes, raw or in hex or base64 (make one with: openssl rand -hex %[3]d)",
			path, problem, KeySize)
	}
	return key, nil
}

func parseKey(content []byte) (key []byte, problem string) {
	text := strings.Join(strings.Fields(strings.TrimPrefix(string(content), "\ufeff")), "")
	isText := !strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
	switch {
	case !isText && len(content) == KeySize:
		return content, ""
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		return nil, "is saved as UTF-16, not UTF-8"
	case !isText:
		return nil, fmt.Sprintf("holds %d raw bytes", len(content))
	case text == "":
		return nil, "is empty"
	}
	// Text is never taken as raw, even at the right length: it is a password, or a shorter key in hex.
	encoding := "hex"
	key, err := hex.DecodeString(text)
	if err != nil {
		encoding = "base64"
		key, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "=")))
	}
	switch {
	case err != nil:
		return nil, "holds text that is neither hex nor base64"
	case len(key) != KeySize:
		return nil, fmt.Sprintf("holds %d bytes in %s", len(key), encoding)
	}
	return key, ""
}
