# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.type = org.apache.flume.source.kafka.KafkaSource: the source is left out: it has no
#   equivalent; a kafka channel reads a topic when it has no source, and writes one when it has no sink.
#   a1.sources.r1.kafka.bootstrap.servers = k1.example:9092,k2.example:9092
#   a1.sources.r1.kafka.topics = clicks, views
#   a1.sources.r1.kafka.consumer.group.id = etl
#   a1.sources.r1.batchSize = 5000
#   a1.sources.r1.channels = c1

channel "kafka" "c1" {
  servers              = ["k1.example:9092"]
  topic                = "buffer"
  group_id             = "flume"
  parse_as_flume_event = false
}

# WARNING: a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink: the sink is left out: it has no
#   equivalent; a kafka channel reads a topic when it has no source, and writes one when it has no sink.
#   a1.sinks.k1.kafka.bootstrap.servers = k1.example:9092
#   a1.sinks.k1.kafka.topic = out-%{topic}
#   a1.sinks.k1.flumeBatchSize = 20
#   a1.sinks.k1.kafka.producer.acks = 1
#   a1.sinks.k1.kafka.producer.compression.type = snappy
# WARNING: a1.sinks.k1.channel = c1: unless another sink takes from this channel, it fills up and holds its
#   sources back.
