test "errors go to the alerts" {
  event { body = "ERROR the disk is full" }
  event { body = "INFO no ERROR here" }
  event { body = "" }

  expect { channels = [channel.alerts] }
  expect { channels = [channel.rest] }
  expect { channels = [channel.rest] }
}
