package flume

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/flumewasm/flumewasm/abi/kernel"
)

var remoteFolder = regexp.MustCompile(`^(\w+)://([^/]*)`)

// hdfsSink becomes a file sink, which buckets and rolls alike.
func hdfsSink(c *component) {
	c.become("file")
	folder := c.require("hdfs.path")
	switch m := remoteFolder.FindStringSubmatch(folder); {
	case strings.HasPrefix(strings.ToLower(folder), "file:"):
		folder = "/" + strings.TrimLeft(folder[len("file:"):], "/")
	case m != nil:
		folder = "/" + folder[len(m[0]):]
		c.disable(c.find("hdfs.path"), "there is no sink for %s: this one writes the same files to a local or mounted folder", m[1])
	case folder != "":
		c.warn(c.find("hdfs.path"), "this is taken as a local folder; if Hadoop's default file system is another, Flume wrote there")
	}
	compression, extension := hdfsCompression(c)
	template := fromEscapes(c, folder+"/"+c.get("hdfs.filePrefix", "FlumeData")+c.get("hdfs.fileSuffix", extension))
	c.rename(func(string) (any, error) { return asPathTemplate(template) }, "hdfs.path", "path")
	if serializer(c, "serializer"); compression != "" && c.option("format") == "avro" {
		c.disable(c.find("hdfs.codeC"), `an Avro file compresses its own blocks: set compression = "deflate", and correct the extension`)
	} else if compression != "" {
		c.set("compression", compression)
	}
	hdfsRolling(c)
	hdfsTime(c)
	c.copy(asBatchSize, "hdfs.batchSize")
	c.omit(needless, "hdfs.threadsPoolSize", "hdfs.rollTimerPoolSize", "hdfs.callTimeout", "hdfs.closeTries", "hdfs.retryInterval", "hdfs.minBlockReplicas")
	c.omit("there is no Kerberos", "hdfs.kerberosPrincipal", "hdfs.kerberosKeytab", "hdfs.proxyUser")
}

func hdfsCompression(c *component) (compression, extension string) {
	if c.choice("hdfs.writeFormat", "text") != "text" {
		c.warn(c.find("hdfs.writeFormat"), "left out: only a SequenceFile has one")
	}
	switch c.choice("hdfs.fileType", "sequencefile") {
	case "datastream":
		return "", ""
	case "compressedstream":
	default:
		c.warn(c.find("hdfs.fileType"), `there is no SequenceFile, which is Flume's default: the files are text, or with format = "avro", Avro`)
	}
	switch codec := c.choice("hdfs.codeC", ""); {
	case codec == "":
		return "", ""
	case strings.Contains(codec, "zst"):
		return "zstd", ".zst"
	case !strings.Contains(codec, "gzip"):
		c.warn(c.find("hdfs.codeC"), "gzip stands in, as there are only gzip and zstd")
	}
	return "gzip", ".gz"
}

func hdfsRolling(c *component) {
	c.setOr(asPeriod, "hdfs.rollInterval", "roll_interval", "30s")
	if !isZero(c.get("hdfs.rollSize", "")) {
		c.setOr(asBytes(1, maxBytes), "hdfs.rollSize", "roll_size", "1KiB")
	}
	c.setOr(asCount, "hdfs.rollCount", "roll_count", int64(10))
	c.copy(asPeriod, "hdfs.idleTimeout")
	c.copy(asInt(1, 1000), "hdfs.maxOpenFiles")
	c.copy(asText, "hdfs.inUsePrefix", "hdfs.inUseSuffix")
	if c.enabled("hdfs.emptyInUseSuffix") {
		c.set("in_use_suffix", "")
	}
}

func hdfsTime(c *component) {
	c.copy(asZone, "hdfs.timeZone")
	c.rename(asBool, "hdfs.useLocalTimeStamp", "use_local_timestamp")
	if !c.enabled("hdfs.round") {
		c.omit("it has no effect without hdfs.round = true", "hdfs.roundValue", "hdfs.roundUnit")
		return
	}
	unit, most := "s", int64(60)
	switch c.choice("hdfs.roundUnit", "second") {
	case "second":
	case "minute":
		unit = "m"
	case "hour":
		unit, most = "h", 24
	default:
		c.warn(c.find("hdfs.roundUnit"), "as in Flume, time is not rounded, because this is not second, minute or hour")
		return
	}
	c.setOr(asNumber(1, most, unit, func(n int64) any { return strconv.FormatInt(n, 10) + unit }), "hdfs.roundValue", "round", "1"+unit)
}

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
