# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.kafka.topics = ignored: left out: as in Flume, kafka.topics.regex wins.
# WARNING: a1.sources.r1.batchDurationMillis = 2000: left out: it tunes a part of Flume that has no counterpart
#   here, so nothing needs doing.
source "kafka" "r1" {
  servers                = ["k1.example:9093"]
  topics_regex           = "^app-[[:digit:]]+$"
  group_id               = "flume"
  auto_offset_reset      = "earliest"
  session_timeout        = "45s"
  use_flume_event_format = true
  topic_header           = "origin"
  headers = {
    "trace" = "X-Trace"
  }
  channels = [channel.c1]

  tls {}

  sasl {
    mechanism = "PLAIN"
    username  = "flume"
    password  = env("IMPORT_STAGE")
  }
}

channel "memory" "c1" {}

# WARNING: a1.sinks.k1.kafka.producer.linger.ms = 1: left out: the Kafka client is not Java's, and has only the
#   options of this block.
sink "kafka" "k1" {
  channel              = channel.c1
  servers              = ["k2.example:9092"]
  topic                = "copy-{origin}-%Y"
  default_partition_id = 0
  partition_id_header  = "lane"
  timestamp_header     = "timestamp"
  max_message_size     = "2MiB"
  headers = {
    "X-Trace" = "{trace}"
  }
}

# WARNING: a1.sinks.k2.topic = two words: the sink is commented out: it is not the name of a topic.
# WARNING: k2: the header topic does not override the topic here; if events rely on that, write topic =
#   "{topic}".
# sink "kafka" "k2" {
#   channel = channel.c1
#   servers = ["k2.example:9092"]
#   topic   = "two words"
# }
