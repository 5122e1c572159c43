# Converted from the Flume agent a1.

source "seq" "r1" {
  channels = [channel.c1]

  # WARNING: a1.sources.r1.interceptors.e.serializers.clock.pattern = xxxx-'W'ww: parse_time is commented out, so
  #   the header clock stays text: its formats have nothing for w.
  # WARNING: a1.sources.r1.interceptors.e.serializers.spare.name = spare: left out, as in Flume, because the
  #   pattern has no group 4.
  interceptor "regex_extractor" {
    regex       = "^(\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d,\\d+) \\[(\\w+)\\] (\\S+)"
    serializers = ["timestamp", "level", "clock"]
  }

  interceptor "parse_time" {
    header  = "timestamp"
    formats = ["%Y-%m-%dT%H:%M:%S,%f"]
  }

  # interceptor "parse_time" {
  #   header      = "clock"
  #   formats     = ["xxxx-Www"]
  #   header_name = "clock"
  # }
}

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
