test "named fields become headers" {
  event { body = "t=1\tlevel=warn  bare msg=\"a \\\"b\\\" \\\\ c\\nd \\q\" level=info" }

  expect {
    headers        = { level = "warn", msg = "a \"b\" \\ c\nd \\q" }
    absent_headers = ["t", "bare"]
  }
}

test "a quoted value hides no field" {
  event { body = "note=\"not level=error\" mylevel=error" }

  expect { absent_headers = ["level"] }
}

test "a line may end anywhere" {
  event { body = "" }
  event { body = "level" }
  event { body = "level=" }
  event { body = "msg=\"cut \\" }

  expect { absent_headers = ["level"] }
  expect { absent_headers = ["level"] }
  expect { headers = { level = "" } }
  expect { headers = { msg = "cut \\" } }
}
