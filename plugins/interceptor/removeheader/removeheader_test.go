package removeheader

import (
	"strconv"
	"testing"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/expect"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

func TestRemovesWhatAnyOptionNames(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "remove_header", sdktest.Options{"with_name": "a", "from_list": []string{"b", "shared"}, "matching": "x|tmp_.*"})
	out := plugin.Intercept(expect.With(
		expect.Headers{"shared": "s", "tmp_shared": "s", "kept": "k", "a": "1", "x": "2", "xy": "3"},
		expect.Headers{"shared": "s", "tmp_shared": "s", "kept": "k", "b": "1", "tmp_1": "2", "my_tmp_1": "3"},
	)...)
	expect.HeadersOf(t, out, expect.Headers{"kept": "k", "xy": "3"}, expect.Headers{"kept": "k", "my_tmp_1": "3"})
}

func TestNamesThatNeverRepeatAreStillJudged(t *testing.T) {
	plugin := sdktest.NewInterceptor(t, "remove_header", sdktest.Options{"matching": `drop\d*`})
	for i := range maxVerdicts + 10 {
		n := strconv.Itoa(i)
		expect.HeadersOf(t, plugin.Intercept(expect.With(expect.Headers{"drop": "", "drop" + n: "", n: ""})...), expect.Headers{n: ""})
	}
}

func TestRefusals(t *testing.T) {
	expect.Refusals(t, "remove_header", map[string]sdktest.Options{"set with_name, from_list or matching": nil, "matching: ": {"matching": "a)(b"}})
}
