package simdisk

import (
	"bytes"
	"errors"
	"io"
	"syscall"
)

type file struct {
	disk     *Disk
	node     *node
	path     string
	writable bool
	closed   bool
}

func (f *file) do(op Op, work func(injected error) error) error {
	return f.disk.do(op, f.path, func(err error) error {
		if f.closed || !f.writable && op != Read && op != "" {
			return syscall.EBADF
		}
		return work(err)
	})
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do(Read, func(err error) error {
		if err == nil && offset < int64(len(f.node.data)) {
			n = copy(p, f.node.data[offset:])
		}
		return err
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.do(Write, func(err error) error {
		if err != nil {
			p = p[:f.disk.random.IntN(len(p)+1)]
		}
		if full := f.reserve(offset + int64(len(p))); full != nil {
			return full
		}
		w := write{offset: int(offset), data: bytes.Clone(p)}
		f.node.data, f.node.writes, n = w.onto(f.node.data), append(f.node.writes, w), len(p)
		return err
	})
	return n, err
}

func (f *file) reserve(size int64) error {
	if more := size - f.node.allocated; more > 0 && more > f.disk.capacity-f.disk.root.used() {
		return syscall.ENOSPC
	}
	f.node.allocated = max(f.node.allocated, size)
	return nil
}

func (f *file) Allocate(offset, length int64) error {
	return f.do(Allocate, func(err error) error {
		if err != nil {
			return err
		}
		return f.reserve(offset + length)
	})
}

func (f *file) Truncate(size int64) error {
	return f.do(Truncate, func(err error) error {
		if err == nil {
			f.node.truncate(int(size))
		}
		return err
	})
}

func (f *file) Sync() error {
	return f.do(Sync, func(err error) error {
		switch {
		case errors.Is(err, Skip):
			return err
		case err == nil:
			f.node.durable = f.node.settled(f.disk.random, keepAll)
		default:
			f.node.durable = f.node.settled(f.disk.random, f.disk.random.IntN(4))
		}
		f.node.writes = nil
		return err
	})
}

func (f *file) Size() (size int64, err error) {
	err = f.do("", func(error) error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *file) Close() error {
	return f.do("", func(error) error {
		f.closed = true
		return nil
	})
}
