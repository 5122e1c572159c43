package kernel

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxPathTemplateBytes = 4096

// valueShape matches what appendElement gives in a path.
const valueShape = `(?:[-_+=,@:~\pL\p{Nd}]|%[0-9A-F]{2})(?:[-_.+=,@:~\pL\p{Nd}]|%[0-9A-F]{2})*`

// PathPattern splits a path template into its longest fixed directory, which is a plain path ("." when there is none),
// and the template of what lies below. match reports whether rest could render, with escape=path, as a slash-separated
// path. It goes by the shape of each value and time, and is safe for concurrent use.
func PathPattern(template string) (fixedDir, rest string, match func(relativePath string) bool, err error) {
	if len(template) > maxPathTemplateBytes {
		return "", "", nil, invalid("the path has %d bytes; the limit is %d", len(template), maxPathTemplateBytes)
	}
	parts, err := parseTemplate(template)
	if err != nil {
		return "", "", nil, err
	}
	if len(parts) > 0 && parts[0].kind == literalPart {
		fixedDir, parts[0].text = path.Split(parts[0].text)
	}
	rest = formatTemplate(parts)
	if strings.Contains(template, "\x00") {
		return "", "", nil, invalid("the path %q has a NUL byte", template)
	}
	names := strings.Split(rest, "/")
	if last := names[len(names)-1]; last == "" || last == "." || last == ".." {
		return "", "", nil, invalid("the path %q does not end in a file's name", template)
	}
	if slices.ContainsFunc(names, func(name string) bool { return name == "" || name == "." || name == ".." }) {
		return "", "", nil, invalid(`the path %q has "..", "." or "//" after its first header or time escape`, template)
	}
	shape, err := regexp.Compile(pathShape(parts))
	if err != nil {
		return "", "", nil, invalid("the path %q is not valid UTF-8", template)
	}
	if fixedDir != "" {
		// Not path.Clean: "link/.." is for the file system to resolve.
		fixedDir = fixedDir[:max(1, len(strings.TrimRight(fixedDir, "/")))]
	}
	return cmp.Or(fixedDir, "."), rest, shape.MatchString, nil
}

func pathShape(parts []part) string {
	var shape strings.Builder
	for _, p := range parts {
		switch p.kind {
		case literalPart:
			shape.WriteString(regexp.QuoteMeta(p.text))
		case timePart:
			shape.WriteString("(?:" + timeEscapes[p.text[0]].shape + ")")
		default:
			shape.WriteString(valueShape)
		}
	}
	return `\A` + shape.String() + `\z`
}

// limitPathValues shares the room in each of a path's names among the values in it.
func limitPathValues(parts []part) {
	const usualTimeLength = 4
	var values []*part
	fixed := 0
	share := func() {
		for _, p := range values {
			p.limit = min(max((maxPathName-fixed)/len(values), digestLength), maxPathValue)
		}
	}
	for i := range parts {
		switch p := &parts[i]; {
		case p.isValue():
			values = append(values, p)
		case p.kind == timePart && strings.Contains("stAB", p.text):
			fixed += len("-30610051200000")
		case p.kind == timePart:
			fixed += usualTimeLength
		case strings.Contains(p.text, "/"):
			fixed += strings.Index(p.text, "/")
			share()
			values, fixed = values[:0], len(p.text)-strings.LastIndex(p.text, "/")-1
		default:
			fixed += len(p.text)
		}
	}
	share()
}
