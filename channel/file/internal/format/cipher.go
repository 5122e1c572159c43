package format

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
)

const (
	saltSize     = 32
	fileKeySize  = 32
	keyCheckSize = 16
	sealOverhead = 12 + 16 // nonce and tag
)

// Keys is a channel's keys by name. Active is empty when new files are not encrypted.
type Keys struct {
	Active string
	ByName map[string][]byte
}

// KeyError says that a file cannot be read with the keys at hand.
type KeyError struct {
	Name    string
	Missing bool // otherwise there is a different key of that name
}

func (e *KeyError) Error() string {
	if e.Missing {
		return fmt.Sprintf("it is encrypted with the key %q, which the config does not have; add it to keys in the channel's encryption block", e.Name)
	}
	return fmt.Sprintf("wrong key: the key %q is not the one that encrypted it; restore that key's file, and give a new key a new name", e.Name)
}

// Codec encodes and decodes the content of one file. It is safe for concurrent use.
//
// Each file has its own AES-256-GCM key, derived from a random salt. Nonces are random, so neither
// writing over a torn tail nor restoring a backup can repeat one, and no file holds anywhere near 2^32 blocks.
type Codec struct {
	Identity
	aead cipher.AEAD // nil when the file is not encrypted
}

// NewCodec returns the codec of a new file.
func NewCodec(channel string, dir uint8, segment uint64, keys Keys) (*Codec, error) {
	c := &Codec{Identity: Identity{Channel: channel, Dir: dir, Segment: segment, KeyName: keys.Active, salt: make([]byte, saltSize)}}
	_, err := rand.Read(c.salt)
	if err == nil && keys.Active != "" {
		c.aead, c.keyCheck, err = c.derive(keys.ByName[keys.Active])
	}
	return c, err
}

// Codec returns the codec of the file that has this identity.
func (id Identity) Codec(keys Keys) (*Codec, error) {
	if id.KeyName == "" {
		return &Codec{Identity: id}, nil
	}
	key := keys.ByName[id.KeyName]
	if key == nil {
		return nil, &KeyError{Name: id.KeyName, Missing: true}
	}
	aead, check, err := id.derive(key)
	if err != nil {
		return nil, err
	}
	if subtle.ConstantTimeCompare(check, id.keyCheck) != 1 {
		return nil, &KeyError{Name: id.KeyName}
	}
	return &Codec{id, aead}, nil
}

func (id Identity) derive(key []byte) (aead cipher.AEAD, check []byte, err error) {
	info := fmt.Sprintf("flumewasm file channel %s %d %d", id.Channel, id.Dir, id.Segment)
	derived, err := hkdf.Key(sha256.New, key, id.salt, info, fileKeySize+keyCheckSize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(derived[:fileKeySize])
	if err != nil {
		return nil, nil, err
	}
	aead, err = cipher.NewGCMWithRandomNonce(block)
	return aead, derived[fileKeySize:], err
}

func (c *Codec) seal(dst, plain, bound []byte) []byte {
	if c.aead == nil {
		return append(dst, plain...)
	}
	return c.aead.Seal(slices.Grow(dst, len(plain)+sealOverhead), nil, plain, bound)
}

// open decrypts in place.
func (c *Codec) open(sealed, bound []byte) ([]byte, error) {
	if c.aead == nil {
		return sealed, nil
	}
	plain, err := c.aead.Open(sealed[:0], nil, sealed, bound)
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}

func sealedSize(plain int, encrypted bool) int {
	if encrypted {
		return plain + sealOverhead
	}
	return plain
}
