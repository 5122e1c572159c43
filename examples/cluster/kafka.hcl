# One of any number of equal agents. Each takes lines over HTTP, and delivers a share of what all of them took.

agent {
  data_dir = "run/${env("AGENT", "a")}/data"
}

source "http" "in" {
  listen   = env("LISTEN", "127.0.0.1:8081")
  format   = "text"
  channels = [channel.shared]
}

channel "kafka" "shared" {
  servers         = ["127.0.0.1:9092"]
  topic           = "logs"
  session_timeout = "6s"
}

sink "file" "archive" {
  channel = channel.shared
  path    = "run/${env("AGENT", "a")}/out.log"
}
