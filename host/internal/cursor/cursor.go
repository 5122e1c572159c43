// Package cursor keeps the cursor of a component that has no file channel, in a file of its own:
//
//	"FWCURSOR" | u32 version | u32 CRC-32C of the rest | abi.Pairs
//
// The file is replaced whole, so it is always one committed state.
package cursor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
)

const (
	magic      = "FWCURSOR"
	version    = 1
	headerSize = len(magic) + 8

	// saveDelay is how much a crash may repeat, and spares a busy source two syncs for each batch.
	saveDelay = 200 * time.Millisecond
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// File is safe for concurrent use. It touches no disk until there is something to save.
type File struct {
	path   string
	logger *zap.Logger

	saving sync.Mutex // taken before mu
	lock   *os.File

	mu    sync.Mutex
	keys  map[string][]byte
	bytes int
	dirty bool
	timer *time.Timer
}

// Open reads the cursor at path, which need not exist.
func Open(path string, logger *zap.Logger) (*File, error) {
	f := &File{path: path, logger: logger, keys: map[string][]byte{}}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err := f.acquire(); err != nil {
		return nil, err
	}
	content, err := os.ReadFile(path)
	if err == nil {
		err = f.decode(content)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the cursor file %s: %w", path, err), f.Close())
	}
	return f, nil
}

func (f *File) decode(content []byte) error {
	damaged := errors.New("it is damaged; delete it to start the component from the beginning")
	if len(content) < headerSize || !bytes.HasPrefix(content, []byte(magic)) {
		return damaged
	}
	switch v := binary.LittleEndian.Uint32(content[len(magic):]); {
	case v == 0:
		return damaged
	case v > version:
		return fmt.Errorf("it has format %d, and this agent reads up to %d; upgrade the agent", v, version)
	}
	pairs := abi.Pairs(content[headerSize:])
	if crc32.Checksum(pairs, castagnoli) != binary.LittleEndian.Uint32(content[len(magic)+4:]) || !pairs.Valid() {
		return damaged
	}
	for key, value := range pairs.All() {
		if f.keys[string(key)] != nil || len(value) == 0 {
			return damaged
		}
		f.keys[string(key)] = value
		f.bytes += len(key) + len(value)
	}
	return nil
}

func (f *File) encode() []byte {
	var pairs abi.Pairs
	for _, key := range slices.Sorted(maps.Keys(f.keys)) {
		pairs = pairs.Add(key, f.keys[key])
	}
	header := binary.LittleEndian.AppendUint32([]byte(magic), version)
	return append(binary.LittleEndian.AppendUint32(header, crc32.Checksum(pairs, castagnoli)), pairs...)
}

// Keys returns the cursor. Its values must not be changed.
func (f *File) Keys() map[string][]byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.keys)
}

// Check reports whether the cursor stays within its limit after changes.
func (f *File) Check(changes map[string][]byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if size := f.sizeAfter(changes); size > abi.MaxCursorBytes {
		return &abi.Error{Status: abi.TooLarge, Message: fmt.Sprintf("the cursor would have %d bytes; the limit is %d", size, abi.MaxCursorBytes)}
	}
	return nil
}

func (f *File) sizeAfter(changes map[string][]byte) int {
	size := f.bytes
	for key, value := range changes {
		if old, ok := f.keys[key]; ok {
			size -= len(key) + len(old)
		}
		if len(value) > 0 {
			size += len(key) + len(value)
		}
	}
	return size
}

// Apply changes the cursor, and saves it soon. An empty value deletes a key.
func (f *File) Apply(changes map[string][]byte) {
	if len(changes) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bytes, f.dirty = f.sizeAfter(changes), true
	for key, value := range changes {
		if f.keys[key] = value; len(value) == 0 {
			delete(f.keys, key)
		}
	}
	if f.timer == nil {
		f.timer = time.AfterFunc(saveDelay, func() {
			if err := f.Save(); err != nil {
				f.logger.Error("events may repeat after a restart", zap.Error(err))
			}
		})
	}
}

// Save returns once the cursor is on disk.
func (f *File) Save() error {
	f.saving.Lock()
	defer f.saving.Unlock()
	f.mu.Lock()
	if f.timer != nil {
		f.timer.Stop()
	}
	var content []byte
	if f.dirty {
		content = f.encode()
	}
	f.timer, f.dirty = nil, false
	f.mu.Unlock()
	if content == nil {
		return nil
	}
	if err := f.replace(content); err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.dirty = true
		// The cause is not wrapped: to a guest, "not found" or "denied" would be about its own files.
		return errors.New("cannot save the cursor: " + err.Error() + "; agent.data_dir must be a writable folder")
	}
	return nil
}

// Close saves the cursor and releases its file.
func (f *File) Close() error {
	err := f.Save()
	f.saving.Lock()
	defer f.saving.Unlock()
	if f.lock != nil {
		err, f.lock = errors.Join(err, f.lock.Close()), nil
	}
	return err
}
