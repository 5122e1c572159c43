package config

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/channel/file"
)

func TestReadKey(t *testing.T) {
	key := bytes.Repeat([]byte{0xfb, 0xff, '\n', 0}, file.KeySize/4)
	inHex := hex.EncodeToString(key)
	for content, problem := range map[string]string{
		string(key):  "",
		inHex + "\n": "",
		"\ufeff" + strings.ToUpper(inHex) + "\r\n\r\n":   "",
		inHex[:60] + "\n" + inHex[60:]:                   "",
		base64.StdEncoding.EncodeToString(key) + "\n":    "",
		base64.RawURLEncoding.EncodeToString(key) + "\n": "",
		"\n":                               "is empty",
		inHex[:32]:                         "16 bytes in hex",
		string(key) + "\n":                 "33 raw bytes",
		"\xff\xfea\x00b\x00":               "UTF-16",
		"a password, of thirty-two bytes!": "neither hex nor base64",
	} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readKey(path); problem != "" {
			if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), problem) {
				t.Errorf("%q gave %v, want %q", content, err, problem)
			}
		} else if !bytes.Equal(got, key) {
			t.Errorf("%q gave %x, %v", content, got, err)
		}
	}
}
