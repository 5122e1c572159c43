package flume

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"pgregory.net/rapid"
)

func TestJavaPatternsKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`\p{Alpha}+[\p{Digit}_]+`, "1ab2_é", "ab2_"},
		{`\u00e9\h[\h,]+`, "é \t,", "é \t,"},
		{`\\h\Q\h[&&\E`, `\h\h[&&`, `\h\h[&&`},
		{`[]a]+&&[^]]`, "]a&&b", "]a&&b"},
		{`\e\[\d+m\R`, "\x1b[0m\r\n", "\x1b[0m\r\n"},
	} {
		pattern, err := fromJava(c.pattern)
		if err != nil || regexp.MustCompile(pattern).FindString(c.text) != c.want {
			t.Errorf("%s became %s, %v", c.pattern, pattern, err)
		}
	}
	for _, pattern := range []string{`[a[b]]`, `[a-z&&b]`, `[[:alpha:]]`, `(a)\1`, `a++`, `(?!a)`} {
		if _, err := fromJava(pattern); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

func TestAGlobTakesInWhatItsPatternDoesAndWarnsOfMore(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "b", `\.`, `\*`, ",", ".*", ".+", `\d`, `\d+`, "[ab]", "[^a]", "(a|b1)", "1?", "a{2}", "(?i:a)"})
	rapid.Check(t, func(t *rapid.T) {
		pattern := "x" + strings.Join(rapid.SliceOfN(piece, 1, 3).Draw(t, "pattern"), "")
		globs, warning := asGlobs("/logs/" + pattern)
		whole := regexp.MustCompile("^(?:" + pattern + ")$")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`x[abA1.*,]{0,4}`), 50, 50).Draw(t, "names") {
			got := slices.ContainsFunc(globs.([]string), func(glob string) bool { return doublestar.MatchUnvalidated(glob, "/logs/"+name) })
			if want := whole.MatchString(name); got != want && (want || warning == nil) {
				t.Fatalf("%s became %s, which gives %v for %s", pattern, globs, got, name)
			}
		}
	})
}

func TestAFileGroupThatNamesAFolderIsNotRun(t *testing.T) {
	if _, err := asGlobs("/var/log/"); !errors.As(err, new(blocker)) {
		t.Errorf("got %v", err)
	}
}

func TestJodaPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"dd/MMM/yyyy:HH:mm:ss Z":      "%d/%b/%Y:%H:%M:%S %z",
		"EEE, d MMMM yy 'at' h:mm a%": "%a, %d %b %y at %I:%M %p%%",
		"HH:mm":                       "", "yyyy-MM-dd hh:mm": "", "yyyy-MM-dd z": "", "": "",
	} {
		if got, err := fromJoda(pattern); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s became %s, %v", pattern, got, err)
		}
	}
}

func TestAPositionFileThatIsThereIsUsed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "position.json")
	if err := os.WriteFile(path, []byte("[]"), 0o644); err != nil {
		t.Fatal(err)
	}
	config, _ := mustImport(t, "a.sources = s\na.sources.s.type = taildir\na.sources.s.positionFile = "+path, "")
	if !strings.Contains(config, `position_file = "`+path+`"`) {
		t.Error(config)
	}
}

// A value is text in the config and in a comment, whatever it holds. Here env() gives its argument in lower case.
func TestAValueStaysText(t *testing.T) {
	context := &hcl.EvalContext{Functions: map[string]function.Function{"env": stdlib.LowerFunc}}
	piece := rapid.SampledFrom([]string{`"`, `\`, "\n", "\r", "}", "%{", "%", "$${x}", "$ ", "é", "\x00", "😀", "*/", "${env:NAME}"})
	rapid.Check(t, func(t2 *rapid.T) {
		value := "<" + strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t2, "value"), "") + ">"
		var escaped string
		for _, unit := range utf16.Encode([]rune(value)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		config, _ := mustImport(t, "a.channels = c\na.sources = s\na.sources.s.type = seq\na.sources.s.channels = c\na.sources.s.other = "+escaped+
			"\na.sources.s.interceptors = i\na.sources.s.interceptors.i.type = static\na.sources.s.interceptors.i.value = "+escaped, "")
		got, diags := blocksOf(t, []byte(config))[0].Body.Blocks[0].Body.Attributes["value"].Expr.Value(context)
		if want := strings.NewReplacer("$${", "${", "${env:NAME}", "name").Replace(value); diags.HasErrors() || got != cty.StringVal(want) {
			t2.Fatalf("got %#v, %v from:\n%s", got, diags, config)
		}
	})
}

func TestNoSourceRunsWithoutOneOfItsInterceptors(t *testing.T) {
	for name, mask := range map[string]string{
		"a Java class":   "I.type = com.example.Mask$Builder",
		"a look-behind":  "I.type = search_replace\nI.searchPattern = (?<=card=)[0-9]+",
		"a mistyped one": "I.type = serch_replace",
		"no type":        "I.searchPattern = card",
	} {
		config, warnings := mustImport(t, strings.NewReplacer("I.", "a.sources.cards.interceptors.mask.").Replace(`a.channels = c
a.channels.c.type = memory
a.sources = cards other
a.sources.other.type = seq
a.sources.other.channels = c
a.sources.cards.type = multiport_syslogtcp
a.sources.cards.ports = 514 515
a.sources.cards.channels = c
a.sources.cards.interceptors = mask
`+mask), "")
		var running []string
		for _, block := range blocksOf(t, []byte(config)) {
			running = append(running, block.Labels[1])
		}
		if !slices.Equal(running, []string{"other", "c"}) || !strings.Contains(fmt.Sprint(warnings), "the source is commented out") {
			t.Errorf("with %s, %q run:\n%s", name, running, config)
		}
	}
}

func TestAnEncryptedChannelStaysEncrypted(t *testing.T) {
	const needsAStandIn = "a.channels.c.useDualCheckpoints = ${env:DUAL}"
	for _, more := range []string{"", needsAStandIn} {
		config, _ := mustImport(t, "a.channels = c\na.channels.c.type = file\na.channels.c.encryption.activeKey = k\n"+more, "")
		if nested := blocksOf(t, []byte(config))[0].Body.Blocks; len(nested) != 1 || nested[0].Type != "encryption" {
			t.Error(config)
		}
	}
}
