package flume

import (
	"errors"
	"net/url"
	"strings"

	"github.com/flumewasm/flumewasm/abi/kernel"
)

var sinkTypes = map[string]converter{
	"logger": loggerSink, "null": nullSink, "file_roll": fileRollSink, "hdfs": hdfsSink, "avro": avroSink, "http": httpSink, "kafka": kafkaSink,
	"elasticsearch": elasticsearchSink,
}

func (a *agent) convertSink(c *component) *block {
	c.open("sink")
	a.sinks[c.name] = c
	list := c.first("channel", "channels")
	channels := c.channelsOf(list)
	if len(channels) == 1 {
		c.set("channel", channels[0].link)
	}
	if !c.convertAs(sinkTypes, "") {
		if len(channels) == 1 {
			c.warn(list, "unless another sink takes from this channel, it fills up and holds its sources back")
		}
		return c.block
	}
	if len(channels) != 1 {
		c.disable(list, "it needs exactly one channel")
	} else if channels[0].hostHeaders = append(channels[0].hostHeaders, c.hostHeaders...); c.find("channel") == nil {
		c.warn(list, "Flume reads only the spelling channel, but it applies here")
	}
	c.finish()
	return c.block
}

func loggerSink(c *component) {
	c.become("console")
	c.set("format", "json")
	c.omit("each event is written whole, to standard output", "maxBytesToLog")
}

func nullSink(c *component) { c.copy(asBatchSize, "batchSize") }

func avroSink(c *component) {
	c.set("address", address(c, c.require("hostname"), c.require("port")))
	c.copy(asBatchSize, "batch-size")
	if c.copy(asChoice("none", "deflate"), "compression-type"); c.option("compression_type") == "deflate" {
		c.copy(asInt(1, 9), "compression-level")
	}
	timeout(c, "request-timeout", "connect-timeout", 1000)
	c.copy(asPeriod, "reset-connection-interval")
	clientTLS(c)
	c.omit(needless, "maxIoWorkers")
}

func timeout(c *component, request, connect string, least int64) {
	c.rename(asMillis(least), request, "timeout")
	c.omit("timeout covers connecting too", connect)
}

func httpSink(c *component) {
	c.need(asURL, "endpoint", "url")
	c.set("batch_size", int64(1))
	c.set("append_newline", false)
	c.comments = append(c.comments, "One request for each event, as in Flume. If the server takes many lines, remove batch_size and append_newline.")
	c.rename(asText, "contentTypeHeader", "content_type")
	c.set("headers", map[string]string{"Accept": kernel.QuoteTemplate(c.get("acceptHeader", "text/plain"))})
	timeout(c, "requestTimeout", "connectTimeout", 1)
	c.omit("2xx is success, a refusal for good goes to on_error, and anything else is retried",
		"defaultBackoff", "defaultRollback", "defaultIncrementMetrics", "backoff.", "rollback.", "incrementMetrics.")
}

func asURL(text string) (any, error) {
	switch u, err := url.Parse(text); {
	case hasVariable(text):
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		return text, blocker{errors.New("it is not an http or https URL")}
	case u.User != nil:
		u.User = nil
		return u.String(), errors.New("the user and password are left out: put them in an auth block")
	}
	return text, nil
}

func fileRollSink(c *component) {
	c.become("file")
	name := c.get("sink.pathManager.prefix", "")
	if c.choice("sink.pathManager", "default") != "default" {
		c.warn(c.find("sink.pathManager"), "left out: a file's name ends in the time at which it was begun, in milliseconds")
	}
	if name = strings.TrimRight(name, "-"); name == "" {
		name = c.labels[1]
	}
	if extension := c.get("sink.pathManager.extension", ""); extension != "" {
		name += "." + extension
	}
	c.need(func(folder string) (any, error) { return asPathTemplate(kernel.QuoteTemplate(folder + "/" + name)) }, "sink.directory", "path")
	c.setOr(asPeriod, "sink.rollInterval", "roll_interval", "30s")
	c.copy(asBatchSize, "sink.batchSize")
	serializer(c, "sink.serializer")
}

func serializer(c *component, name string) {
	switch typeName(c.choice(name, "text")) {
	case "text":
		c.copy(asBool, name+".appendNewline")
	case "header_and_text":
		c.set("format", "json")
		c.warn(c.find(name), `headers and body are written as JSON; for another layout set template, such as "{host} {body}"`)
	case "avro_event":
		c.set("format", "avro")
		switch codec := c.choice(name+".compressionCodec", "null"); codec {
		case "null":
		case "deflate":
			c.set("compression", codec)
		case "zstandard":
			c.set("compression", "zstd")
		default:
			c.set("compression", "deflate")
			c.warn(c.find(name+".compressionCodec"), "deflate stands in, which every Avro reader has")
		}
		c.omit("each commit ends a block", name+".syncIntervalBytes")
	default:
		c.disable(c.find(name), `this serializer has no equivalent: set format to "text", "json" or "avro", or write a template`)
	}
}
