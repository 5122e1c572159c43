package flume

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/flumewasm/flumewasm/abi/kernel"
)

var flumeEscape = regexp.MustCompile(`%\{[\w.-]+\}|%\[\w+\]|%[\w%]`)

// fromEscapes converts Flume's escapes to a template.
func fromEscapes(c *component, text string) string {
	var out strings.Builder
	copied := 0
	for _, at := range flumeEscape.FindAllStringIndex(text, -1) {
		out.WriteString(kernel.QuoteTemplate(text[copied:at[0]]) + convertEscape(c, text[at[0]:at[1]]))
		copied = at[1]
	}
	return out.String() + kernel.QuoteTemplate(text[copied:])
}

func convertEscape(c *component, escape string) string {
	switch lower := strings.ToLower(escape); {
	case escape == "%{body}":
		c.disable(nil, "{body} is the event's body here, so give the header body another name")
		return "{body}"
	case escape[1] == '{':
		return escape[1:]
	case lower == "%[localhost]" || lower == "%[fqdn]" || lower == "%[ip]":
		header := map[bool]string{false: "agent_host", true: "agent_ip"}[lower == "%[ip]"]
		c.hostHeaders = append(c.hostHeaders, header)
		c.warn(nil, "%s becomes the header %s, which a host interceptor sets in the sources of this channel", escape, header)
		return "{" + header + "}"
	case len(escape) == 2 && strings.Contains("%YymndejHkIlMSpaAbBcDzst", escape[1:]):
		return escape
	}
	c.warn(nil, "%s is left out: it means nothing in Flume", escape)
	return ""
}

func asPathTemplate(template string) (any, error) {
	value, warning := asPath(template)
	if _, _, _, err := kernel.PathPattern(value.(string)); err != nil {
		return value, blocker{fmt.Errorf("the path cannot be used: %w", err)}
	}
	return value, warning
}
