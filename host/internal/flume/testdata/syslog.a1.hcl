# Converted from the Flume agent a1.

# WARNING: a1.sources.tcp.eventSize = 10000: left out: Flume splits a longer message, but here event_size cuts
#   it, and is 1MiB.
source "syslog" "tcp" {
  listen      = "localhost:5140"
  keep_fields = ["all"]
  channels    = [channel.c1]
}

# WARNING: a1.sources.udp.clientHostnameHeader = name: left out: senders' names are not looked up;
#   client_ip_header has the address.
source "syslog" "udp" {
  listen           = "127.0.0.1:5140"
  protocol         = "udp"
  keep_fields      = ["timestamp", "hostname", "tag"]
  client_ip_header = "ip"
  channels         = [channel.c1]
}

# WARNING: a1.sources.many.charset.port.10002 = ISO-8859-1: left out: bytes stay as they are.
# WARNING: a1.sources.many.numProcessors = 4: left out: it tunes a part of Flume that has no counterpart here,
#   so nothing needs doing.
source "syslog" "many_10001" {
  listen      = "127.0.0.1:10001"
  keep_fields = ["tag"]
  channels    = [channel.c1]

  interceptor "static" {
    key   = "port"
    value = "10001"
  }

  interceptor "timestamp" {}
}

source "syslog" "many_10002" {
  listen      = "127.0.0.1:10002"
  keep_fields = ["tag"]
  channels    = [channel.c1]

  interceptor "static" {
    key   = "port"
    value = "10002"
  }

  interceptor "timestamp" {}
}

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
