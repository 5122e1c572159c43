package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxSourceBytes  = 16 << 10
	maxInstructions = 32 << 10
	maxGroups       = 100

	// The parser cannot be stopped. Its time can grow as the square of the operators, and the other two cost it much for their length.
	maxOperators      = 2000
	maxUnicodeClasses = 100
	maxFoldedRanges   = 200 // that end beyond ASCII
	maxWideRanges     = 8   // of those, that may end beyond U+07FF
)

var (
	foldFlag    = regexp.MustCompile(`\(\?[msU]*i`)
	foldedRange = regexp.MustCompile(`-[^\x00-\x7f]`)
	wideRange   = regexp.MustCompile(`-(?:[^\x00-\x{7ff}]|\\x\{)`)
)

func parse(source string) (*syntax.Regexp, error) {
	switch {
	case len(source) > maxSourceBytes:
		return nil, fmt.Errorf("the pattern has %d bytes; the limit is %d", len(source), maxSourceBytes)
	case operators(source) > maxOperators:
		return nil, fmt.Errorf("the pattern has more than %d of the characters %s", maxOperators, operatorBytes)
	case strings.Count(source, `\p`)+strings.Count(source, `\P`) > maxUnicodeClasses:
		return nil, fmt.Errorf(`the pattern has more than %d Unicode classes such as \pL`, maxUnicodeClasses)
	case foldFlag.MatchString(source) && (exceeds(foldedRange, source, maxFoldedRanges) || exceeds(wideRange, source, maxWideRanges)):
		return nil, errors.New("the pattern ignores case and has too many ranges of characters beyond ASCII: write both cases in the ranges, and leave out (?i)")
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	switch {
	case err != nil:
		return nil, explain(err)
	case tree.MaxCap() > maxGroups:
		return nil, fmt.Errorf("the pattern has %d groups; the limit is %d. Write (?:...) for those that need not capture", tree.MaxCap(), maxGroups)
	case instructions(tree) > maxInstructions:
		return nil, fmt.Errorf("the pattern is too large: with its repeats written out it has more than %d steps. Use + or * in place of large counts", maxInstructions)
	}
	return tree, nil
}

func exceeds(re *regexp.Regexp, source string, most int) bool {
	return len(re.FindAllStringIndex(source, most+1)) > most
}

const operatorBytes = `\.[-(|*+?{^$`

func operators(source string) (count int) {
	for _, b := range []byte(source) {
		if strings.IndexByte(operatorBytes, b) >= 0 {
			count++
		}
	}
	return count
}

// instructions is at least the size of re's program. The parser has already refused what would overflow it.
func instructions(re *syntax.Regexp) int {
	inner := 0
	for _, sub := range re.Sub {
		inner += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return (inner+1)*max(re.Min, re.Max, 1) + 1
	case syntax.OpConcat:
		return inner + 1
	}
	return inner + len(re.Sub) + 1
}

// explain words a syntax error, with advice where the pattern was written for Java or PCRE.
func explain(err error) error {
	var mistake *syntax.Error
	if !errors.As(err, &mistake) {
		return err
	}
	message := fmt.Sprintf("the pattern is not valid: %s: `%.80s`", mistake.Code, mistake.Expr)
	if feature, advice := foreignSyntax(mistake); feature != "" {
		message = fmt.Sprintf("the pattern uses %s (`%.20s`), which Java has but RE2 syntax lacks: %s", feature, mistake.Expr, advice)
	}
	return errors.New(message)
}

func foreignSyntax(mistake *syntax.Error) (feature, advice string) {
	starts := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(mistake.Expr, prefix) {
				return true
			}
		}
		return false
	}
	escape := mistake.Code == syntax.ErrInvalidEscape
	switch {
	case mistake.Code == syntax.ErrMissingParen, mistake.Code == syntax.ErrUnexpectedParen:
		return "", "" // Expr is the whole pattern
	case starts("(?=", "(?!", "(?<=", "(?<!"):
		return "look-around", "match the surrounding text too and put a group around the part you want, or exclude with a second pattern"
	case starts("(?>"):
		return "an atomic group", "write (?:...), as matching never takes exponential time here"
	case mistake.Code == syntax.ErrInvalidRepeatOp && strings.HasSuffix(mistake.Expr, "+"):
		return "a possessive quantifier", "leave out the last +, as matching never takes exponential time here"
	case escape && len(mistake.Expr) > 1 && strings.Contains("123456789k", mistake.Expr[1:2]):
		return "a back-reference", "repeat the group's pattern, or capture both parts and compare them afterwards"
	case escape && starts(`\u`):
		return "a Unicode escape", `write \x{00e9} for \u00e9`
	case escape && starts(`\Z`, `\h`, `\R`, `\e`):
		return "an escape", `write \n?\z for \Z, [ \t] for \h, \r?\n for \R and \x1b for \e`
	}
	return "", ""
}
