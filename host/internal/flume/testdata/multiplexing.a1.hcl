# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.HttpConfiguration.sendServerVersion = false: left out: there is no Jetty; see
#   max_connections, idle_timeout and max_body_size.
source "http" "r1" {
  listen   = "127.0.0.1:5140"
  channels = [channel.c1, channel.c2, channel.c3]

  # WARNING: a1.sources.r1.selector.mapping.APAC = c4: c4 is left out: it is not one of the source's channels.
  selector "multiplexing" {
    header = "region"
    mapping = {
      "EU"        = [channel.c1]
      "eu"        = [channel.c2]
      "us.east 1" = [channel.c2, channel.c3]
    }
    optional = {
      "EU" = [channel.c3]
    }
    default = [channel.c1]
  }
}

channel "memory" "c1" {}

channel "memory" "c2" {}

channel "memory" "c3" {}

channel "memory" "c4" {}

sink "null" "k1" {
  channel = channel.c1
}
