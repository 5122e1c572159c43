package flume

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/flumewasm/flumewasm/abi"
)

var (
	regexToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\u[[:xdigit:]]{4}|\\[pP]\{\w+\}|\\.|\[\^?\]?|&&|.`)

	// javaClasses has what goes between brackets for the classes that RE2 spells otherwise.
	javaClasses = map[string]string{
		`\h`: `\t\p{Zs}`, `\p{Alpha}`: `[:alpha:]`, `\p{Digit}`: `[:digit:]`, `\p{Alnum}`: `[:alnum:]`, `\p{Upper}`: `[:upper:]`,
		`\p{Lower}`: `[:lower:]`, `\p{Punct}`: `[:punct:]`, `\p{Space}`: `[:space:]`, `\p{Blank}`: `[:blank:]`, `\p{XDigit}`: `[:xdigit:]`,
		`\p{Print}`: `[:print:]`, `\p{Graph}`: `[:graph:]`, `\p{Cntrl}`: `[:cntrl:]`, `\p{ASCII}`: `[:ascii:]`,
	}
	javaEscapes = map[string]string{`\e`: `\x1b`, `\R`: `(?:\r\n|[\n\v\f\r\x{85}\x{2028}\x{2029}])`, `\Z`: `\n?\z`}
)

// fromJava respells a pattern for RE2, and refuses what would compile there with another meaning.
func fromJava(pattern string) (string, error) {
	var out strings.Builder
	inClass := false
	for _, token := range regexToken.FindAllString(pattern, -1) {
		switch class := javaClasses[token]; {
		case inClass && (token == "&&" || token[0] == '['):
			return pattern, errors.New("RE2 syntax has no class within a class, and no &&: list the characters in one pair of brackets")
		case token[0] == '[' || token == "]":
			inClass = token != "]"
		case class != "" && inClass:
			token = class
		case class != "":
			token = "[" + class + "]"
		case javaEscapes[token] != "":
			token = javaEscapes[token]
		case len(token) == len(`\u00e9`) && strings.HasPrefix(token, `\u`):
			token = `\x{` + token[2:] + `}`
		}
		out.WriteString(token)
	}
	return out.String(), checkKernel("regex", abi.Pairs(nil).AddString("pattern", out.String()))
}

func asRegex(text string) (any, error) {
	pattern, err := fromJava(text)
	if err != nil {
		return pattern, blocker{err}
	}
	return pattern, nil
}

var replacementToken = regexp.MustCompile(`(?s)\\.|\$\d|\$\{\w+\}|[$\\]`)

// asReplacement converts Java's replacement text, in which a backslash quotes. A nil pattern is one that cannot be checked.
func asReplacement(pattern *regexp.Regexp) format {
	return func(text string) (_ any, err error) {
		return replacementToken.ReplaceAllStringFunc(text, func(token string) string {
			switch {
			case len(token) == 1:
				err = blocker{fmt.Errorf("its %s is followed by nothing that Java can read", token)}
			case token == `\$`:
				return "$$"
			case token[0] == '\\':
				return token[1:]
			case pattern == nil:
			case token[1] == '{' && pattern.SubexpIndex(token[2:len(token)-1]) < 0, token[1] != '{' && int(token[1]-'0') > pattern.NumSubexp():
				err = blocker{errors.New("the pattern has no group " + token)}
			}
			return token
		}), err
	}
}
