# Converted from the Flume agent a1.

source "seq" "r1" {
  channels = [channel.c1]

  interceptor "timestamp" {
    preserve_existing = true
  }

  interceptor "host" {
    host_header = "hostname"
    use_ip      = false
  }

  interceptor "static" {
    key   = "datacenter"
    value = "Zürich 🏔 \"A\" %%{x} $${y}"
  }

  interceptor "static" {
    key   = "key"
    value = "value"
  }

  interceptor "uuid" {
    header_name = "uuid"
  }

  interceptor "remove_header" {
    from_list = ["a", "b", "c"]
    matching  = "tmp_.*"
  }

  interceptor "search_replace" {
    search_pattern = "(?<amount>[[:digit:]]+)[\\t\\p{Zs}](USD)"
    replace_string = "$${amount}$$ $2"
  }

  interceptor "regex_filter" {
    regex          = "^(DEBUG|TRACE)\\b"
    exclude_events = true
  }
}

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
