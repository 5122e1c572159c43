//go:build !wasm

package sdk

import (
	"encoding/hex"
	"errors"
	"slices"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel"
	"github.com/flumewasm/flumewasm/sdk/go/internal/hostcall"
)

// hostKernels serves the kernel imports for the length of a test, and fails it when a kernel does.
func hostKernels(t *testing.T) {
	prepare, apply, fetch := hostcall.Prepare, hostcall.Apply, hostcall.Fetch
	t.Cleanup(func() { hostcall.Prepare, hostcall.Apply, hostcall.Fetch = prepare, apply, fetch })
	var kernels []kernel.Kernel
	var pending []byte
	hostcall.Fetch = func(buffer []byte) int32 {
		copy(buffer, pending)
		return int32(len(pending))
	}
	hostcall.Prepare = func(name string, spec []byte) int32 {
		k, info, err := kernel.Prepare(name, spec)
		if err != nil {
			t.Fatal(err)
		}
		kernels, pending = append(kernels, k), info
		return int32(len(kernels))
	}
	hostcall.Apply = func(handle int32, table, data []byte) int32 {
		in := &abi.Batch{Data: data}
		_, _, err := in.ReadTable(table)
		if err == nil {
			pending, err = kernels[handle-1].Apply(nil, in, kernel.Budget{Output: BatchBytes})
		}
		if err != nil {
			t.Fatal(err)
		}
		return int32(len(pending))
	}
}

func parseBodies(t *testing.T, paths []string, bodies ...string) *Objects {
	hostKernels(t)
	var b Batch
	for _, body := range bodies {
		b.Add([]byte(body))
	}
	reader, err := NewJSON(paths...)
	if err != nil {
		t.Fatal(err)
	}
	objects, err := reader.Parse(&b)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func TestJSONFields(t *testing.T) {
	o := parseBodies(t, []string{"a", "u.id"}, `{"a":"x\"y","u":{"id":7}}`, `{"a":1,`, `{"a":[1, 2]}`)
	for i, want := range []JSONValue{{JSONString, []byte(`x"y`)}, {JSONNumber, []byte("7")}, {}, {}, {JSONArray, []byte("[1, 2]")}, {}} {
		if got := o.Field(i/2, i%2); got.Kind != want.Kind || string(got.Text) != string(want.Text) {
			t.Errorf("event %d, field %d: kind %d, %q", i/2, i%2, got.Kind, got.Text)
		}
	}
	const reason = "the body is not a JSON object: it ends too early (at byte 7)"
	if err := o.Err(1); o.Err(0) != nil || o.Valid(1) || !errors.Is(err, ErrInvalid) || err.Error() != reason {
		t.Errorf("%v; %v", o.Err(0), err)
	}
}

func TestJSONMembers(t *testing.T) {
	parseBodies(t, nil)
	o := parseBodies(t, nil, `{"b":null,"\u00e9":"\t"}`, "plain", `{"c":{"d":""}}`)
	for event, want := range [][]string{{"b", "null", "é", "\t"}, nil, {"c", `{"d":""}`}} {
		var got []string
		for key, value := range o.Members(event) {
			got = append(got, string(key), string(value.Text))
		}
		if !slices.Equal(got, want) {
			t.Errorf("event %d: %q", event, got)
		}
	}
}

func TestHasher(t *testing.T) {
	hostKernels(t)
	var b Batch
	b.Add([]byte("123456789"))
	b.Add(nil)
	hasher, err := NewHasher("crc32", nil)
	if err != nil {
		t.Fatal(err)
	}
	if sums, err := hasher.Sum(&b); err != nil || hasher.Size() != 4 || hex.EncodeToString(sums) != "cbf4392600000000" {
		t.Errorf("%x, %v", sums, err)
	}
}
