# Converted from the Flume agent a1.

source "kafka" "r1" {
  servers           = ["k1.example:9092", "k2.example:9092"]
  topics            = ["clicks", "views"]
  group_id          = "etl"
  auto_offset_reset = "latest"
  batch_size        = 5000
  channels          = [channel.c1]
}

channel "kafka" "c1" {
  servers              = ["k1.example:9092"]
  topic                = "buffer"
  group_id             = "flume"
  parse_as_flume_event = false
}

# WARNING: k1: the header topic does not override the topic here; if events rely on that, write topic =
#   "{topic}".
# WARNING: a1.sinks.k1.kafka.producer.acks = 1: left out: the sink always waits for all in-sync replicas.
sink "kafka" "k1" {
  channel          = channel.c1
  servers          = ["k1.example:9092"]
  topic            = "out-{topic}"
  batch_size       = 20
  compression_type = "snappy"
}
