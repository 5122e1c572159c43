import { Batch, Buffer, Bytes, Handle, Pairs, register, Sink, Status } from "./flumewasm";

export * from "./flumewasm/exports";

class Printer extends Sink {
  prefix: Bytes = Bytes.from("");
  output: Handle = new Handle();
  lines: Buffer = new Buffer();

  configure(values: Pairs): i32 {
    this.prefix = values.get("prefix");
    this.output = values.handle("output");
    return Status.Ok;
  }

  // Return Ok once the events are safe. After a failure they come again.
  deliver(batch: Batch): i32 {
    this.lines.truncate();
    for (let i = 0; i < batch.length; i++) this.lines.append(this.prefix).append(batch[i].body).append("\n");
    return this.output.write(this.lines);
  }
}

register(new Printer(), "__NAME__", "Prints each body behind a prefix.", [
  { name: "prefix", type: "string", help: "What each line starts with." },
  { name: "output", type: "stdout" },
]);
