// Package loopdisk gives a test a small ext4 file system of its own, on which it can cut the power or use up the space.
package loopdisk

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// Disk is a mounted image file.
type Disk struct {
	Dir string // where it is mounted

	t     testing.TB
	image string
}

// New mounts an empty file system of size bytes until the test ends. That needs root and loop devices:
// without them the test is skipped, also in CI.
func New(t testing.TB, size int64) *Disk {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		testtool.Skip(t, "cannot mount a loop device: that needs root on Linux")
	}
	return newIn(t, t.TempDir(), size)
}

// Inner mounts a file system whose image is on d. After a power cut of d it still takes writes, but every sync fails.
func (d *Disk) Inner(size int64) *Disk {
	d.t.Helper()
	return newIn(d.t, d.Dir, size)
}

func newIn(t testing.TB, imageDir string, size int64) *Disk {
	t.Helper()
	mkfs := testtool.Need(t, "mkfs.ext4")
	d := &Disk{Dir: filepath.Join(t.TempDir(), "disk"), t: t, image: filepath.Join(imageDir, "image")}
	d.must(errors.Join(os.Mkdir(d.Dir, 0o700), os.WriteFile(d.image, nil, 0o600), os.Truncate(d.image, size)))
	d.must(run(mkfs, "-q", "-F", "-b", "4096", "-m", "0", d.image))
	if err := d.mount(); err != nil {
		testtool.Skip(t, "cannot mount a loop device: "+err.Error())
	}
	// Lazily, so that it goes even if a failed test has left a file open. The loop device goes with it.
	t.Cleanup(func() { d.must(run("umount", "--lazy", d.Dir)) })
	return d
}

func run(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

func (d *Disk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *Disk) mount() error { return run("mount", "-t", "ext4", "-o", "loop", d.image, d.Dir) }

// open returns the mount point, having made sure that it is not the file system around it.
func (d *Disk) open() *os.File {
	d.t.Helper()
	dir, err := os.Open(d.Dir)
	d.must(err)
	var own, around unix.Stat_t
	d.must(errors.Join(unix.Fstat(int(dir.Fd()), &own), unix.Stat(d.image, &around)))
	if own.Dev == around.Dev {
		dir.Close()
		d.t.Fatalf("nothing is mounted at %s", d.Dir)
	}
	return dir
}

// PowerCut stops the file system at once: what was not synced is lost, and all I/O fails until Remount.
func (d *Disk) PowerCut() {
	d.t.Helper()
	const shutdown, noLogFlush = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	dir := d.open()
	defer dir.Close()
	d.must(unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, noLogFlush))
}

// Remount drops the page cache and replays the journal. Every file on the disk must have been closed.
func (d *Disk) Remount() {
	d.t.Helper()
	// Another test's child may share a descriptor until it has run exec.
	agenttest.Eventually(d.t, "the disk to be unmounted", func() bool { return run("umount", d.Dir) == nil })
	d.must(d.mount())
}

// Fill uses up the free space with a file, and returns a function that removes it.
func (d *Disk) Fill() (free func()) {
	d.t.Helper()
	d.open().Close()
	f, err := os.CreateTemp(d.Dir, "filler")
	d.must(err)
	defer f.Close()
	// A sync returns blocks that were only set aside, so there is a round for each smaller size.
	for _, size := range []int{1 << 20, 64 << 10, 4 << 10, 4 << 10} {
		for block := make([]byte, size); err == nil; {
			_, err = f.Write(block)
		}
		if !errors.Is(err, unix.ENOSPC) {
			d.must(err)
		}
		err = f.Sync()
	}
	return func() { d.must(os.Remove(f.Name())) }
}
