package flume

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var interceptorTypes = map[string]converter{
	"timestamp": timestampInterceptor, "host": hostInterceptor, "static": staticInterceptor, "uuid": uuidInterceptor,
	"remove_header": removeHeader, "search_replace": searchReplace, "regex_filter": regexFilter, "regex_extractor": regexExtractor,
}

// convertInterceptor adds an interceptor to its source, and those that a converter has added to follow it.
// An interceptor may mask or drop what must not leave the machine, so no source runs without one of its own.
func convertInterceptor(source, c *component) {
	c.kind, c.labels = "interceptor", []string{""}
	c.convertAs(interceptorTypes, "")
	if c.finish(); c.disabled {
		source.disable(c.declared, "events would pass without what %s does to them, such as masking. Replace or remove it, then uncomment the source", c.name)
	}
	following := c.blocks
	for _, b := range following {
		b.disabled = b.disabled || c.disabled
	}
	c.blocks = nil
	source.blocks = append(append(source.blocks, c.block), following...)
}

func timestampInterceptor(c *component) {
	c.copy(asText, "headerName")
	c.copy(asBool, "preserveExisting")
}

func hostInterceptor(c *component) {
	c.copy(asText, "hostHeader")
	c.copy(asBool, "useIP", "preserveExisting")
}

func staticInterceptor(c *component) {
	c.set("key", c.get("key", "key"))
	c.set("value", c.get("value", "value"))
	c.copy(asBool, "preserveExisting")
}

func uuidInterceptor(c *component) {
	c.copy(asText, "headerName", "prefix")
	c.copy(asBool, "preserveExisting")
}

func removeHeader(c *component) {
	c.copy(asText, "withName")
	c.copy(func(text string) (any, error) {
		pattern, err := fromJava(c.get("fromListSeparator", `\s*,\s*`))
		if err != nil {
			return []string{text}, blocker{errors.New("write the names as a list, as fromListSeparator cannot be read")}
		}
		if hasVariable(text) {
			err = errors.New("a variable counts as one name here")
		}
		return regexp.MustCompile(pattern).Split(text, -1), err
	}, "fromList")
	if c.copy(asRegex, "matching"); len(c.attributes) == 0 {
		c.disable(nil, "it names no header")
	}
}

// compiled returns the pattern that an option has been set to, or nil when it is not known yet.
func compiled(c *component, option string) *regexp.Regexp {
	pattern, _ := c.option(option).(string)
	if c.disabled || hasVariable(pattern) {
		return nil
	}
	return regexp.MustCompile(pattern)
}

func searchReplace(c *component) {
	c.need(asRegex, "searchPattern", "search_pattern")
	c.copy(asReplacement(compiled(c, "search_pattern")), "replaceString")
	c.copy(onlyUTF8, "charset")
}

func regexFilter(c *component) {
	c.set("regex", ".*")
	c.copy(asRegex, "regex")
	c.copy(asBool, "excludeEvents")
}

func regexExtractor(c *component) {
	c.need(asRegex, "regex", "regex")
	c.require("serializers")
	pattern := compiled(c, "regex")
	var names []string
	for i, s := range c.members("serializers") {
		s.block = c.block
		if name := s.require("name"); pattern != nil && i >= pattern.NumSubexp() {
			s.warn(s.find("name"), "left out, as in Flume, because the pattern has no group %d", i+1)
		} else {
			names = append(names, name)
			convertSerializer(s, name)
		}
		s.finish()
	}
	if c.set("serializers", names); len(names) == 0 && !c.disabled {
		c.disable(nil, "its pattern has no group")
	}
}

func convertSerializer(c *component, header string) {
	switch typeName(c.choice("type", "default")) {
	case "default":
	case "millis":
		pattern := c.first("pattern", "type")
		format, err := fromJoda(c.get("pattern", ""))
		parse := c.add("interceptor", "parse_time")
		parse.set("header", header)
		parse.set("formats", []string{format})
		if header != "timestamp" {
			parse.set("header_name", header)
		}
		if parse.disabled = err != nil; parse.disabled {
			c.warn(pattern, "parse_time is commented out, so the header %s stays text: %v", header, err)
		}
	default:
		c.warn(c.find("type"), "a Java class does not run here, so the header %s is the group's text", header)
	}
}

var (
	jodaToken = regexp.MustCompile(`(?s)'[^']*'|y+|Y+|M+|d+|D+|H+|h+|m+|s+|S+|E+|a+|Z+|z+|.`)

	// jodaFields has, for each letter, the escape for one, two, and three or more of it.
	jodaFields = map[byte][3]string{
		'y': {"%Y", "%y", "%Y"}, 'Y': {"%Y", "%y", "%Y"}, 'M': {"%m", "%m", "%b"}, 'd': {"%d", "%d"}, 'D': {"%j", "%j", "%j"},
		'H': {"%H", "%H"}, 'h': {"%I", "%I"}, 'm': {"%M", "%M"}, 's': {"%S", "%S"}, 'S': {"%f", "%f", "%f"},
		'E': {"%a", "%a", "%a"}, 'a': {"%p", "%p"}, 'Z': {"%z", "%z"},
	}
)

// fromJoda converts a pattern of Joda-Time to a format of parse_time.
func fromJoda(pattern string) (format string, err error) {
	var parts []string
	for _, token := range jodaToken.FindAllString(pattern, -1) {
		switch field := jodaFields[token[0]][min(len(token), 3)-1]; {
		case field != "":
			parts = append(parts, field)
		case token == "''":
			parts = append(parts, "'")
		case token[0]|0x20 >= 'a' && token[0]|0x20 <= 'z' || hasVariable(token):
			parts, err = append(parts, token), errors.New("its formats have nothing for "+token)
		default:
			parts = append(parts, strings.ReplaceAll(strings.Trim(token, "'"), "%", "%%"))
		}
	}
	has := func(field string) bool { return slices.Contains(parts, field) }
	dated := (has("%m") || has("%b")) && has("%d") && !has("%j") || has("%j") && (has("%Y") || has("%y"))
	if err == nil && (!dated || has("%I") != has("%p")) {
		err = errors.New("its format needs a month and a day, and AM or PM with a 12-hour clock")
	}
	return strings.Join(parts, ""), err
}
