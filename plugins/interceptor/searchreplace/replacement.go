package searchreplace

import (
	"errors"
	"strconv"
	"strings"
)

// piece is literal text, then the first of groups that took part. Only groups that share a name make several.
type piece struct {
	text   string
	groups []int
}

const (
	digits    = "0123456789"
	nameBytes = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
)

// parseReplacement reads $1, $name, ${1}, ${name} and $$. names has the name of each group, from group 0.
func parseReplacement(text string, names []string) (pieces []piece, err error) {
	for {
		literal, rest, found := strings.Cut(text, "$")
		if !found {
			return append(pieces, piece{text: literal}), nil
		}
		if after, escaped := strings.CutPrefix(rest, "$"); escaped {
			pieces, text = append(pieces, piece{text: literal + "$"}), after
			continue
		}
		reference, rest := cutReference(rest, len(names))
		if reference == "" {
			return nil, errors.New("a $ must begin a group's number or name; write $$ for a dollar sign")
		}
		groups := findGroups(reference, names)
		if groups == nil {
			return nil, errors.New("search_pattern has no group " + strconv.Quote(reference))
		}
		pieces, text = append(pieces, piece{literal, groups}), rest
	}
}

// cutReference takes, as Flume does, only as many digits as still name a group: with one group, $10 is $1 and a zero.
func cutReference(text string, groups int) (reference, rest string) {
	if inner, braced := strings.CutPrefix(text, "{"); braced {
		if reference, rest, closed := strings.Cut(inner, "}"); closed {
			return reference, rest
		}
		return "", text
	}
	length := len(text) - len(strings.TrimLeft(text, digits))
	if length == 0 {
		length = len(text) - len(strings.TrimLeft(text, nameBytes))
		return text[:length], text[length:]
	}
	taken := 1
	for ; taken < length; taken++ {
		if n, err := strconv.Atoi(text[:taken+1]); err != nil || n >= groups {
			break
		}
	}
	return text[:taken], text[taken:]
}

func findGroups(reference string, names []string) (groups []int) {
	if n, err := strconv.ParseUint(reference, 10, 16); err == nil && int(n) < len(names) {
		return []int{int(n)}
	}
	for group, name := range names {
		if name == reference {
			groups = append(groups, group)
		}
	}
	return groups
}
