package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tetratelabs/wazero"

	"github.com/flumewasm/flumewasm/host/internal/meter"
)

// wazero validates a module, and keeps a copy of its functions, even when it has their machine code. That was half of
// a start. So an entry of the cache holds the module's outline, which has no functions to speak of, and the machine
// code of the whole module, filed under the name at which wazero looks for the outline's.
// A large module's data is in a file of its own, which instances map instead of each having a copy.
const (
	outlineName = "outline"
	imageName   = "image"
)

type storedModule struct {
	meter.Module
	ImageSize int64
}

var errOtherMachine = errors.New("its machine code is for another processor or another version of the agent")

func fillEntry(ctx context.Context, dir string, module meter.Module) (*code, error) {
	whole, err := newCode(ctx, wazero.NewRuntimeConfig(), module.Wasm, dir)
	if err != nil {
		return nil, err
	}
	if err := fileUnderOutline(ctx, dir, module); err != nil {
		whole.close()
		return nil, err
	}
	return whole, nil
}

func fileUnderOutline(ctx context.Context, dir string, module meter.Module) error {
	scratch := filepath.Join(dir, "scratch")
	whole := codeFiles(dir)
	outline, err := newCode(ctx, wazero.NewRuntimeConfig(), module.Outline, scratch)
	if err != nil {
		return err
	}
	outline.close()
	for i, wanted := range codeFiles(scratch) { // one, or none where wazero can only interpret
		if err := os.Rename(filepath.Join(dir, whole[i]), filepath.Join(dir, wanted)); err != nil {
			return err
		}
	}
	if module.Image != nil {
		if err := os.WriteFile(filepath.Join(dir, imageName), module.Image, 0o600); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(filepath.Join(dir, outlineName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	stored := storedModule{module, int64(len(module.Image))}
	stored.Wasm, stored.Image = nil, nil
	return errors.Join(gob.NewEncoder(file).Encode(stored), file.Close(), os.RemoveAll(scratch))
}

func codeFiles(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*/*") // fails only for a bad pattern
	return names
}

func loadEntry(dir string) (*meter.Module, *code, error) {
	file, err := os.Open(filepath.Join(dir, outlineName))
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	module := new(storedModule)
	if err := gob.NewDecoder(file).Decode(module); err != nil {
		return nil, nil, err
	}
	// The outline itself must never run. With a context that has ended, the compiler loads but does not compile.
	ended, end := context.WithCancelCause(context.Background())
	end(errOtherMachine)
	loaded, err := newCode(ended, wazero.NewRuntimeConfigCompiler(), module.Outline, dir)
	if err == nil && module.ImageSize > 0 {
		loaded.image.size = module.ImageSize
		if loaded.image.file, err = os.Open(filepath.Join(dir, imageName)); err != nil {
			loaded.close()
			return nil, nil, err
		}
	}
	return &module.Module, loaded, err
}
