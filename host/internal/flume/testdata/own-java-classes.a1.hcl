# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.interceptors = etl morph: the source is commented out: events would pass without what
#   etl does to them, such as masking. Replace or remove it, then uncomment the source.
# WARNING: a1.sources.r1.interceptors = etl morph: the source is commented out: events would pass without what
#   morph does to them, such as masking. Replace or remove it, then uncomment the source.
# source "seq" "r1" {
#   channels = [channel.c1]
#
#   # WARNING: a1.sources.r1.interceptors.etl.type = com.acme.flume.EtlInterceptor$Builder: the interceptor is left
#   #   out: a Java class does not run here; choose another from `flumewasm plugin list`, or write it as a Wasm
#   #   plugin.
#   #   a1.sources.r1.interceptors.etl.mode = strict
#
#   # WARNING: a1.sources.r1.interceptors.morph.type = org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder:
#   #   the interceptor is left out: it has no equivalent; the json, regex_extractor, parse_time and lookup
#   #   interceptors do most of what a morphline does.
#   #   a1.sources.r1.interceptors.morph.morphlineFile = /etc/flume/morphline.conf
# }

# WARNING: a1.sources.sql.type = com.acme.flume.SqlSource: the source is left out: a Java class does not run
#   here; choose another from `flumewasm plugin list`, or write it as a Wasm plugin.
#   a1.sources.sql.channels = c1
#   a1.sources.sql.url = (hidden)
#   a1.sources.sql.password = (hidden)
#   a1.sources.sql.query = select *\nfrom orders

# WARNING: routed: the source is commented out: without its selector, every event would go to every channel.
# source "seq" "routed" {
#   channels = [channel.c1]
#
#   # WARNING: a1.sources.routed.selector.type = com.acme.flume.HashSelector: the selector is left out: a Java
#   #   class does not run here; choose another from `flumewasm plugin list`, or write it as a Wasm plugin.
# }

# WARNING: a1.sources.hook.handler = com.acme.flume.XmlHandler: the source is commented out: a Java handler
#   does not run here: set format to "json", "text" or "raw", and do the rest in interceptors.
# source "http" "hook" {
#   listen   = "0.0.0.0:8080"
#   channels = [channel.c1]
# }

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}

# WARNING: a1.sinks.hb.type = asynchbase: the sink is left out: it has no equivalent; choose another from
#   `flumewasm plugin list`, or write it as a Wasm plugin.
#   a1.sinks.hb.table = events
# WARNING: a1.sinks.hb.channel = c1: unless another sink takes from this channel, it fills up and holds its
#   sources back.
