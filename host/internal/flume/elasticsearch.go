package flume

import (
	"errors"
	"net"
	"strings"
)

// elasticsearchSink converts the sink that Flume had up to 1.9.
func elasticsearchSink(c *component) {
	c.need(asClusterURL, "hostNames", "url")
	index := fromEscapes(c, c.get("indexName", "flume"))
	switch builder := c.choice("indexNameBuilder", "timebased"); {
	case strings.Contains(builder, "timebased"):
		date, err := fromJoda(c.get("indexNameBuilder.dateFormat", "yyyy-MM-dd"))
		if index += "-" + date; err != nil || strings.Contains(date, "%f") {
			c.disable(c.find("indexNameBuilder.dateFormat"), "check the time escapes in index")
		}
		c.copy(asZone, "indexNameBuilder.timeZone")
	case !strings.HasSuffix(builder, ".simpleindexnamebuilder"):
		c.disable(c.find("indexNameBuilder"), "a Java class does not run here, so write index as a template")
	}
	c.set("index", index)
	c.copy(asBatchSize, "batchSize")
	c.warn(c.find("serializer"), "a document has the body in message and the headers in headers; see body_field, headers_field and parse_json")
	c.omit("Elasticsearch no longer has it", "indexType", "ttl")
	c.omit("the sink speaks HTTP to the URL", "clusterName", "client")
}

func asClusterURL(text string) (any, error) {
	first, _, _ := strings.Cut(text, ",")
	url := strings.TrimSpace(first)
	if !strings.Contains(url, "://") {
		host, port, err := net.SplitHostPort(url)
		if err != nil {
			host = url
		}
		if err != nil || port == "9300" { // the port of the Java protocol
			port = "9200"
		}
		url = "http://" + net.JoinHostPort(host, port)
	}
	value, err := asURL(url)
	if err == nil && url != text {
		err = errors.New("the sink takes one URL, on the HTTP port: check url")
	}
	return value, err
}
