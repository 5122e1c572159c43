# Written by the billing team. A body that is not JSON becomes a dead letter.

interceptor "json" {
  fields     = ["invoice"]
  on_invalid = "reject"
}
