package channeltest

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
)

func (f *fixture) restartIfDurable() {
	f.Helper()
	if f.subject.Reopen != nil {
		f.must(f.ch.Close())
		f.adopt(f.subject.Reopen(f.T, f.ch))
	}
}

func reopen(f *fixture) {
	if f.subject.Reopen == nil {
		f.Skip("this kind of channel keeps nothing")
	}
	f.open(roomy)
	f.put(numbered(0, 10)...)
	unfinished, finished := f.ch.Begin(), f.ch.Begin()
	f.take(unfinished, 3)
	gone := f.take(finished, 2)
	f.must(finished.Commit(f.Context()))
	f.begin("never committed")
	f.restartIfDurable()
	f.put(numbered(10, 12)...)
	f.restartIfDurable()
	f.wantQueue(slices.DeleteFunc(numbered(0, 12), func(body string) bool { return slices.Contains(gone, body) })...)
	f.restartIfDurable()
	f.wantQueue()
}

func (f *fixture) wantCursor(owner string, want map[string]string) {
	f.Helper()
	got := f.ch.(channel.CursorStore).Cursor(owner)
	if !maps.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b }) {
		f.Fatalf("the cursor of %s is %.80q, want %.80q", owner, got, want)
	}
	for _, value := range got {
		clear(value) // it is a copy
	}
}

func cursors(f *fixture) {
	f.open(Options{Capacity: 2, TransactionCapacity: 2, KeepAlive: forever})
	tx := f.begin("a", "b")
	if _, ok := f.ch.(channel.CursorStore); !ok {
		f.wantError("a cursor", tx.SetCursor("source", "k", []byte("v")), errors.ErrUnsupported)
		return
	}
	value := []byte("1")
	f.must(tx.SetCursor("source", "file", []byte("0")))
	f.must(tx.SetCursor("source", "file", value))
	f.must(tx.SetCursor("source", "other", value))
	clear(value)
	f.wantCursor("source", nil)
	f.must(tx.Commit(f.Context()))
	f.wantCursor("source", map[string]string{"file": "1", "other": "1"})

	tx = f.ch.Begin()
	f.must(tx.SetCursor("source", "file", []byte("abandoned")))
	tx.Rollback()
	tx = f.ch.Begin() // the channel is full, which a cursor alone does not mind
	f.must(tx.SetCursor("source", "other", nil))
	f.must(tx.Commit(f.ended()))
	tx = f.ch.Begin()
	f.take(tx, 1)
	f.must(tx.SetCursor("sink", "file", []byte("2")))
	f.must(tx.Commit(f.Context()))
	for range 2 {
		f.wantCursor("source", map[string]string{"file": "1"})
		f.wantCursor("sink", map[string]string{"file": "2"})
		f.restartIfDurable()
	}
}

func cursorLimits(f *fixture) {
	f.open(roomy)
	if _, ok := f.ch.(channel.CursorStore); !ok {
		f.Skip("this kind of channel keeps no cursors")
	}
	tx, largest := f.ch.Begin(), make([]byte, abi.MaxCursorValue)
	f.wantError("a long key", tx.SetCursor("o", strings.Repeat("k", abi.MaxCursorKey+1), largest), channel.ErrTooLarge)
	f.wantError("a long value", tx.SetCursor("o", "k", append(largest, 0)), channel.ErrTooLarge)
	fit := abi.MaxCursorBytes / (abi.MaxCursorValue + 4)
	for i := range fit {
		f.must(tx.SetCursor("o", strconv.Itoa(1000+i), largest))
	}
	f.wantError("a key too many", tx.SetCursor("o", "more", largest), channel.ErrTooLarge)
	f.must(tx.Commit(f.Context()))
	tx = f.ch.Begin()
	f.wantError("a key too many, later", tx.SetCursor("o", "more", largest), channel.ErrTooLarge)
	f.must(tx.SetCursor("another", "more", largest))
	f.must(tx.SetCursor("o", "1000", nil))
	f.must(tx.SetCursor("o", "more", largest))
	f.must(tx.Commit(f.Context()))
	if got := f.ch.(channel.CursorStore).Cursor("o"); len(got) != fit || got["more"] == nil {
		f.Fatalf("the cursor has %d keys, want %d with the last one", len(got), fit)
	}
}
