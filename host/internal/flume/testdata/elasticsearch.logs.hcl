# Converted from the Flume agent logs.

channel "memory" "c1" {}

# WARNING: logs.sinks.daily.hostNames = es1.example:9300,es2.example:9300: the sink takes one URL, on the HTTP
#   port: check url.
# WARNING: logs.sinks.daily.serializer = org.apache.flume.sink.elasticsearch.ElasticSearchDynamicSerializer: a
#   document has the body in message and the headers in headers; see body_field, headers_field and parse_json.
# WARNING: logs.sinks.daily.indexType = log: left out: Elasticsearch no longer has it.
# WARNING: logs.sinks.daily.ttl = 5d: left out: Elasticsearch no longer has it.
# WARNING: logs.sinks.daily.clusterName = search: left out: the sink speaks HTTP to the URL.
sink "elasticsearch" "daily" {
  channel    = channel.c1
  url        = "http://es1.example:9200"
  index      = "app_{service}-%Y-%m-%d"
  batch_size = 500
}

# WARNING: flat: a document has the body in message and the headers in headers; see body_field, headers_field
#   and parse_json.
# WARNING: logs.sinks.flat.client = rest: left out: the sink speaks HTTP to the URL.
sink "elasticsearch" "flat" {
  channel = channel.c1
  url     = "https://es.example:9243"
  index   = "flume"
}
