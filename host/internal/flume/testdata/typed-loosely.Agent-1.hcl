# Converted from the Flume agent Agent-1.
# WARNING: Agent-1.CHANNELS = 1st, C2 c2: Flume reads only the spelling channels, but it applies here.
# WARNING: Agent-1.Sources = Web:80: Flume reads only the spelling sources, but it applies here.

# In Flume this is Web:80.
# WARNING: Agent-1.sources.Web:80.Type = SpoolDir: Flume reads only the spelling type, but it applies here.
# WARNING: Agent-1.sources.web:80.spooldir = spool: Flume reads only the spelling spoolDir, but it applies here.
# WARNING: Agent-1.sources.web:80.spooldir = spool: a relative path starts at the config's folder here, and at
#   the working folder in Flume.
# WARNING: Agent-1.sources.Web:80.deserializer.maxBlobLength = 100000000: it is out of range, and the nearest
#   value, 33554432, is used.
# WARNING: Agent-1.sources.web:80.spooldir = spool: Flume reads only the spelling Web:80, but it applies here.
source "spooldir" "Web_80" {
  spool_dir       = "spool"
  whole_file      = true
  max_blob_length = "32MiB"
  channels        = [channel._1st, channel.C2, channel.c2_2]
}

# In Flume this is 1st.
channel "memory" "_1st" {}

channel "memory" "C2" {
  capacity = 2
}

# In Flume this is c2.
# WARNING: Agent-1.channels.c2.Capacity = 3: Flume reads only the spelling capacity, but it applies here.
channel "memory" "c2_2" {
  capacity = 3
}

# In Flume this is Web:80.
# WARNING: Agent-1.sinks.Web:80.channel = 1ST: Flume reads only the spelling 1st, but it applies here.
# WARNING: Agent-1.sinks.Web:80.sink.directory = out: a relative path starts at the config's folder here, and
#   at the working folder in Flume.
# WARNING: Agent-1.sinks.Web:80.sink.serializer = HEADER_AND_TEXT: headers and body are written as JSON; for
#   another layout set template, such as "{host} {body}".
sink "file" "Web_80" {
  channel       = channel._1st
  path          = "out/Web_80"
  roll_interval = "30s"
  format        = "json"
}
