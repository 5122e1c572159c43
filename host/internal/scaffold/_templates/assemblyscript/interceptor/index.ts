import { Batch, Bytes, Interceptor, Pairs, register, Status } from "./flumewasm";

export * from "./flumewasm/exports";

const SPACE: u8 = 0x20;

class FirstWord extends Interceptor {
  stateless: bool = true; // what it makes of an event depends on no other event
  header: Bytes = Bytes.from("");

  configure(values: Pairs): i32 {
    this.header = values.get("header");
    return Status.Ok;
  }

  intercept(batch: Batch): i32 {
    for (let i = 0, count = batch.length; i < count; i++) {
      const event = batch[i];
      const body = event.body;
      if (body.length === 0) {
        event.drop();
        continue;
      }
      const end = body.indexOf(SPACE);
      event.setHeader(this.header, end < 0 ? body : body.slice(0, end));
    }
    return Status.Ok;
  }
}

register(new FirstWord(), "__NAME__", "Copies the first word of the body to a header.", [
  { name: "header", type: "string", defaultValue: "word", help: "The header to set." },
]);
