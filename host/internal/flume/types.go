package flume

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/flumewasm/flumewasm/host/internal/options"
)

// aliases has the short name of each of Flume's classes, in lower case.
var aliases = map[string]string{
	"netcatsource": "netcat", "netcatudpsource": "netcatudp", "execsource": "exec", "spooldirectorysource": "spooldir",
	"taildirsource": "taildir", "avrosource": "avro", "thriftsource": "thrift", "httpsource": "http", "jmssource": "jms",
	"syslogtcpsource": "syslogtcp", "syslogudpsource": "syslogudp", "multiportsyslogtcpsource": "multiport_syslogtcp",
	"sequencegeneratorsource": "seq", "stresssource": "stress", "kafkasource": "kafka", "scribesource": "scribe",

	"memorychannel": "memory", "pseudotxnmemorychannel": "memory", "filechannel": "file", "jdbcchannel": "jdbc",
	"spillablememorychannel": "spillablememory", "kafkachannel": "kafka",

	"loggersink": "logger", "nullsink": "null", "rollingfilesink": "file_roll", "hdfseventsink": "hdfs", "avrosink": "avro",
	"thriftsink": "thrift", "httpsink": "http", "kafkasink": "kafka", "elasticsearchsink": "elasticsearch",
	"bodytexteventserializer": "text", "headerandbodytexteventserializer": "header_and_text", "flumeeventavroeventserializer": "avro_event",

	"timestampinterceptor": "timestamp", "hostinterceptor": "host", "staticinterceptor": "static", "uuidinterceptor": "uuid",
	"removeheaderinterceptor": "remove_header", "searchandreplaceinterceptor": "search_replace",
	"regexfilteringinterceptor": "regex_filter", "regexextractorinterceptor": "regex_extractor", "morphlineinterceptor": "morphline",
	"regexextractorinterceptormillisserializer": "millis", "regexextractorinterceptorpassthroughserializer": "default",

	"replicatingchannelselector": "replicating", "multiplexingchannelselector": "multiplexing", "loadbalancingchannelselector": "load_balancing",
	"defaultsinkprocessor": "default", "failoversinkprocessor": "failover", "loadbalancingsinkprocessor": "load_balance",

	"linedeserializer": "line", "blobdeserializer": "blob", "jsonhandler": "json", "blobhandler": "blob",
	"environmentvariableconfigfilter": "env",
}

// typeName returns the short name of a type, in lower case. A class that is not Flume's keeps its whole name.
func typeName(written string) string {
	name := strings.ToLower(written)
	if !strings.HasPrefix(name, "org.apache.flume.") {
		return name
	}
	class := strings.TrimSuffix(name[strings.LastIndexByte(name, '.')+1:], "$builder")
	return cmp.Or(aliases[class], name)
}

const usualAdvice = "choose another from `flumewasm plugin list`, or write it as a Wasm plugin"

var advice = map[string]string{
	"thrift":    "switch both ends of the hop to avro",
	"jdbc":      "the file channel is the durable one",
	"stress":    "the seq source makes test events",
	"morphline": "the json, regex_extractor, parse_time and lookup interceptors do most of what a morphline does",
}

// convertAs runs the converter of the component's type. Without one, the block lists the properties and is no more.
func (c *component) convertAs(converters map[string]converter, absent string) bool {
	name := typeName(c.get("type", absent))
	if convert := converters[name]; convert != nil {
		c.become(name)
		convert(c)
		return true
	}
	hint := options.Suggest(name, slices.Sorted(maps.Keys(converters)))
	switch {
	case name == "":
		c.warn(nil, "the %s is left out, as in Flume, because it has no type", c.kind)
	case strings.HasPrefix(hint, "Did you mean") && advice[name] == "":
		c.warn(c.find("type"), "the %s is left out: there is no such type. %s", c.kind, hint)
	case strings.Contains(name, "."):
		c.warn(c.find("type"), "the %s is left out: a Java class does not run here; %s", c.kind, usualAdvice)
	default:
		c.warn(c.find("type"), "the %s is left out: it has no equivalent; %s", c.kind, cmp.Or(advice[name], usualAdvice))
	}
	c.kind, c.disabled = "", true
	c.listUnused()
	c.finish()
	return false
}

func (c *component) listUnused() {
	for _, p := range c.properties {
		if !p.used {
			p.used, c.comments = true, append(c.comments, "  "+p.String())
		}
	}
}
