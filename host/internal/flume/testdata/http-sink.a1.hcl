# Converted from the Flume agent a1.

source "seq" "r1" {
  channels = [channel.c1]
}

channel "memory" "c1" {}

# One request for each event, as in Flume. If the server takes many lines, remove batch_size and append_newline.
# WARNING: a1.sinks.k1.connectTimeout = 2000: left out: timeout covers connecting too.
# WARNING: a1.sinks.k1.defaultRollback = true: left out: 2xx is success, a refusal for good goes to on_error,
#   and anything else is retried.
# WARNING: a1.sinks.k1.rollback.2XX = false: left out: 2xx is success, a refusal for good goes to on_error, and
#   anything else is retried.
# WARNING: a1.sinks.k1.backoff.200 = false: left out: 2xx is success, a refusal for good goes to on_error, and
#   anything else is retried.
sink "http" "k1" {
  channel        = channel.c1
  url            = "https://logs.example/in?team=a%20b"
  batch_size     = 1
  append_newline = false
  content_type   = "application/json"
  headers = {
    "Accept" = "application/json"
  }
  timeout = "2500ms"
}
