package flume

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// variable is an environment variable that the agent reads when it loads the config.
// In a value it stands as one private-use character, so that joining, splitting and quoting leave it whole.
type variable struct {
	name       string
	absent     string
	hasDefault bool
}

const (
	firstVariable = 0xF0000
	maxVariables  = 0xFFFE
	maxNesting    = 32
	maxExpansion  = 8 * MaxSize
)

func isVariable(r rune) bool       { return r >= firstVariable && r < firstVariable+maxVariables }
func hasVariable(text string) bool { return strings.ContainsFunc(text, isVariable) }

var (
	reference    = regexp.MustCompile(`\$?\$\{([^{}]+)\}`)
	filterCall   = regexp.MustCompile(`^(\w+)\[['"]?(.*?)['"]?\]$`)
	notInEnvName = regexp.MustCompile(`\W+`)
)

// substituter replaces Flume's ${...} references.
type substituter struct {
	agent     string
	byKey     map[string]*property
	variables []variable
	work      int
	err       error
}

func (s *substituter) expand(p *property) error {
	if p.value = s.replace(p, p.written, 0); s.err != nil {
		return fmt.Errorf("line %d: %w", p.line, s.err)
	}
	return nil
}

func (s *substituter) replace(p *property, text string, depth int) string {
	switch s.work += len(text) + 1; {
	case s.err != nil:
	case depth > maxNesting:
		s.err = fmt.Errorf("its ${...} references go round in a circle, or nest more than %d deep", maxNesting)
	case s.work > maxExpansion || len(s.variables) == maxVariables:
		s.err = errors.New("the ${...} references expand to too much")
	default:
		return reference.ReplaceAllStringFunc(text, func(written string) string {
			if s.err != nil || strings.HasPrefix(written, "$$") {
				return written[1:]
			}
			return s.resolve(p, written, depth)
		})
	}
	return ""
}

func (s *substituter) resolve(p *property, written string, depth int) string {
	var v variable
	v.name, v.absent, v.hasDefault = strings.Cut(written[2:len(written)-1], ":-")
	if other := s.byKey[v.name]; other != nil {
		other.used = other.used || !strings.HasPrefix(other.key, s.agent+".")
		return s.replace(p, other.written, depth+1)
	}
	lookup, name, prefixed := strings.Cut(v.name, ":")
	call := filterCall.FindStringSubmatch(v.name)
	switch {
	case prefixed && strings.EqualFold(lookup, "env"):
		v.name = name
	case call != nil && s.isEnvFilter(call[1]):
		v.name = call[2]
	case call != nil:
		v.name = standIn(p, "config filter "+call[1], call[2])
	case prefixed:
		v.name = standIn(p, "${"+lookup+":...}", name)
	case strings.HasSuffix(strings.ToLower(p.key), ".replacestring"): // a group's name
		return written
	default:
		p.remarks = append(p.remarks, "the file has no key "+v.name+", so it is read from the environment")
	}
	if len(s.variables) < maxVariables {
		s.variables = append(s.variables, v)
	}
	return string(rune(firstVariable + len(s.variables) - 1))
}

func (s *substituter) isEnvFilter(name string) bool {
	p := s.byKey[s.agent+".configfilters."+name+".type"]
	return p != nil && typeName(p.written) == "env"
}

func standIn(p *property, what, key string) string {
	name := strings.ToUpper(notInEnvName.ReplaceAllString(key, "_"))
	p.remarks = append(p.remarks, "there is no "+what+" here: set the environment variable "+name+", or read the value with file()")
	return name
}
