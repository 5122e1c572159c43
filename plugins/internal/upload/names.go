package upload

import (
	"errors"
	"strconv"
	"strings"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// CheckTemplate checks one for names below a URL.
func CheckTemplate(template string) error {
	const maxTemplate = 800
	if len(template) > maxTemplate {
		return errors.New("it has " + strconv.Itoa(len(template)) + " bytes; the limit is " + strconv.Itoa(maxTemplate))
	}
	for part := range strings.SplitSeq(template, "/") {
		if part == "" || part == "." || part == ".." {
			return errors.New(`write a name below the url, such as "%Y-%m-%d/{host}.log", with no slash at either end and no "//", "." or ".." within`)
		}
	}
	_, err := sdk.NewGrouper(sdk.Format{Template: template, Escape: "path"})
	return err
}

// Extension returns the end of a template before which a file's number goes, such as ".log.gz".
func Extension(template string) string {
	last := func(name string) string {
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 || dot == len(name)-1 || strings.ContainsFunc(name[dot+1:], func(r rune) bool { return !alphanumeric(r) }) {
			return ""
		}
		return name[dot:]
	}
	extension := last(template)
	if extension == ".gz" || extension == ".zst" {
		return last(strings.TrimSuffix(template, extension)) + extension
	}
	return extension
}

func alphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}

// Name writes a path's %XX as !XX, since a server or proxy that decodes twice would find slashes and dots there.
// No header gives a bare "!", so different paths stay different.
func Name(path []byte) string { return strings.ReplaceAll(string(path), "%", "!") }

// Hex writes n in the given number of digits, which must be enough.
func Hex(n uint64, digits int) string {
	text := strconv.FormatUint(n, 16)
	return strings.Repeat("0", digits-len(text)) + text
}
