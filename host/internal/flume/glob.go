package flume

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const maxGlobs = 64

var (
	globSyntax   = regexp.MustCompile(`[*?\[\]{}\\]`)
	severalStars = regexp.MustCompile(`\\.|\*+`)
	plainClass   = regexp.MustCompile(`^\[\^?[\w-]+\]$`)
)

func quoteGlob(text string) string { return globSyntax.ReplaceAllString(text, `\$0`) }

// asGlobs converts a taildir file group, which is a folder and a pattern for the whole of a name.
func asGlobs(text string) (any, error) {
	slash := strings.LastIndexByte(text, '/') + 1
	if slash == len(text) {
		return []string{quoteGlob(text) + "*"}, blocker{errors.New("it names a folder, and so matches no file in Flume")}
	}
	pattern, err := fromJava(text[slash:])
	if err != nil {
		return []string{text}, blocker{fmt.Errorf("write the file's name as a glob; %w", err)}
	}
	tree, _ := syntax.Parse(pattern, syntax.Perl) // fromJava has parsed it
	var g globber
	var globs []string
	for _, name := range g.globs(tree.Simplify()) {
		var glob any
		glob, err = asPath(quoteGlob(text[:slash]) + severalStars.ReplaceAllStringFunc(name, oneStar))
		globs = append(globs, glob.(string))
	}
	if hasVariable(text[slash:]) {
		err = errors.New("the variable must hold a glob here, not a regular expression")
	} else if g.wider {
		err = errors.New("no glob says the same, and the one chosen matches more names: check that it takes in no other files")
	}
	return unique(globs), err
}

// oneStar avoids **, which would span folders.
func oneStar(match string) string {
	if match[0] == '*' {
		return "*"
	}
	return match
}

type globber struct{ wider bool }

func isAny(re *syntax.Regexp) bool {
	return re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL
}

// globs has a glob for each alternative.
func (g *globber) globs(re *syntax.Regexp) (all []string) {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		all = []string{""}
		for _, sub := range re.Sub {
			all = g.bounded(joinEach(all, g.globs(sub)))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			all = append(all, g.globs(sub)...)
		}
	case syntax.OpQuest:
		all = slices.Insert(g.globs(re.Sub[0]), 0, "")
	case syntax.OpPlus:
		if all = []string{"?*"}; !isAny(re.Sub[0]) {
			all, g.wider = joinEach(g.globs(re.Sub[0]), []string{"*"}), true
		}
	default:
		all = []string{g.single(re)}
	}
	return g.bounded(all)
}

func (g *globber) bounded(all []string) []string {
	if len(all) > maxGlobs {
		all, g.wider = []string{"*"}, true
	}
	return all
}

func joinEach(heads, tails []string) (all []string) {
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}

func (g *globber) single(re *syntax.Regexp) (glob string) {
	switch op := re.Op; {
	case op == syntax.OpLiteral:
		for _, r := range re.Rune {
			if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); re.Flags&syntax.FoldCase != 0 && lower != upper {
				glob += "[" + string(lower) + string(upper) + "]"
			} else {
				glob += quoteGlob(string(r))
			}
		}
	case isAny(re): // in a file's name, a lone dot is all but always meant as a dot
		glob = "."
	case op == syntax.OpStar:
		glob, g.wider = "*", g.wider || !isAny(re.Sub[0])
	case op == syntax.OpCharClass && plainClass.MatchString(re.String()):
		glob = re.String()
	case op == syntax.OpCharClass:
		glob, g.wider = "?", true
	case op == syntax.OpWordBoundary || op == syntax.OpNoWordBoundary:
		g.wider = true
	}
	return glob
}
