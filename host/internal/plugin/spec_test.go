package plugin

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero/api"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// specified returns the text of docs/abi.md between two marks.
func specified(t *testing.T, from, to string) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/abi.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), from)
	text, _, found := strings.Cut(rest, to)
	if !found {
		t.Fatalf("the page has nothing between %q and %q", from, to)
	}
	return text
}

func TestSpecifiedImports(t *testing.T) {
	var got, want []string
	rows := regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (?:`([^`]+)` )?\\|")
	for _, row := range rows.FindAllStringSubmatch(specified(t, "## Imports", "## Limits"), -1) {
		var params []api.ValueType
		for param := range strings.FieldsFuncSeq(row[2], func(r rune) bool { return r == ',' }) {
			switch {
			case strings.Contains(param, "*"):
				params = append(params, i32s(2)...)
			case strings.HasSuffix(param, " i64"):
				params = append(params, api.ValueTypeI64)
			default:
				params = append(params, api.ValueTypeI32)
			}
		}
		got = append(got, fmt.Sprintf("%s(% x)", row[1], params))
	}
	for _, function := range imports() {
		want = append(want, fmt.Sprintf("%s(% x)", function.Name, function.Params))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the page has\n%v\nthe host has\n%v", got, want)
	}
}

func TestSpecifiedLimitsAndNames(t *testing.T) {
	for row, limit := range map[string]int64{
		"| open transactions | ": maxTransactions, "| prepared kernels | ": maxKernels, "or selector | ": maxFilterCodecs,
		"or `prepare` | ": maxArguments, "the rest is cut | ": maxMessage,
	} {
		if got := specified(t, row, " |"); got != humanize.Comma(limit) {
			t.Errorf("%s%s, want %d", row, got, limit)
		}
	}
	names := regexp.MustCompile("[^`]*`(\\w+)`").ReplaceAllString(specified(t, "cannot have options named", "."), "$1 ")
	if !slices.Equal(strings.Fields(names), reservedOptions) {
		t.Errorf("the page reserves %s, and the host %v", names, reservedOptions)
	}
	if _, err := parseDescription([]byte(specified(t, "```json", "```"))); err != nil {
		t.Error(err)
	}
}

func TestSpecifiedPluginRuns(t *testing.T) {
	in := newRig(t, testtool.Wat(t, specified(t, "```wat", "```"))).start(t)
	long := strings.Repeat("x", 200_000)
	input := batchOf("", "a", "", long)
	input.AddHeader([]byte("k"), []byte("v"))
	input.AddCommon([]byte("host"), []byte("h"))
	input.Events[1].Origin = 77 // as an earlier plugin may leave it
	output, _, err := in.Intercept(input)
	if err != nil {
		t.Fatal(err)
	}
	want := batchOf("a", long)
	want.AddHeader([]byte("k"), []byte("v"))
	want.AddCommon([]byte("host"), []byte("h"))
	want.Events[0].Origin, want.Events[1].Origin = 1, 3
	if !reflect.DeepEqual(output, abi.Compact(want)) {
		t.Errorf("got the events %+v and the headers %v and %v", output.Events, output.Headers, output.Common)
	}
}
