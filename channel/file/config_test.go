package file

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesNameTheirOption(t *testing.T) {
	for option, change := range map[string]func(*Config){
		"data_dirs":              func(c *Config) { c.DataDirs = append(c.DataDirs, c.DataDirs[0]+"/") },
		"checkpoint_dir":         func(c *Config) { c.CheckpointDir = "" },
		"backup_checkpoint_dir":  func(c *Config) { c.UseDualCheckpoints, c.BackupCheckpointDir = true, "" },
		"checkpoint_interval":    func(c *Config) { c.CheckpointInterval = 0 },
		"keep_alive":             func(c *Config) { c.KeepAlive = -1 },
		"capacity":               func(c *Config) { c.Capacity = 0 },
		"transaction_capacity":   func(c *Config) { c.Capacity = 5 },
		"byte_capacity":          func(c *Config) { c.ByteCapacity = -1 },
		"max_file_size":          func(c *Config) { c.MaxFileSize = 3 << 30 },
		"minimum_required_space": func(c *Config) { c.MinimumRequiredSpace = -1 },
		"when_full":              func(c *Config) { c.WhenFull = 7 },
		"keys":                   func(c *Config) { c.Encryption = &Encryption{"a", map[string][]byte{"a": {1}}} },
		"active_key":             func(c *Config) { c.Encryption = &Encryption{"b", keys("a").Keys} },
	} {
		config := configIn(t.TempDir(), 1)
		change(&config)
		if _, err := Open(config); err == nil || !strings.HasPrefix(err.Error(), option+": ") {
			t.Errorf("%s: got %v", option, err)
		}
	}
}

func TestReadKey(t *testing.T) {
	key := bytes.Repeat([]byte{0xfb, 0xff, '\n', 0}, KeySize/4)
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
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if got, err := ReadKey(path); problem != "" {
			wantError(t, err, nil, path, problem)
		} else if !bytes.Equal(got, key) {
			t.Errorf("%q gave %x, %v", content, got, err)
		}
	}
}
