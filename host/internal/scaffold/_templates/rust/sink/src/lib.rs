use flumewasm::{Batch, Handle, Opt, Pairs, Plugin, Result, Sink, Type};

struct Printer {
    prefix: Vec<u8>,
    output: Handle,
    lines: Vec<u8>,
}

impl Plugin for Printer {
    const NAME: &str = "__NAME__";
    const HELP: &str = "Prints each body behind a prefix.";
    const OPTIONS: &[Opt] = &[
        Opt::new("prefix", Type::String, "What each line starts with."),
        Opt::new("output", Type::Stdout, ""),
    ];

    fn configure(options: &Pairs) -> Result<Self> {
        Ok(Self {
            prefix: options.optional("prefix")?.unwrap_or_default(),
            output: options.get("output")?,
            lines: Vec::new(),
        })
    }
}

impl Sink for Printer {
    // Return Ok once the events are safe. After an error they come again.
    fn deliver(&mut self, batch: &Batch) -> Result {
        self.lines.clear();
        for event in batch {
            self.lines.extend(&self.prefix);
            self.lines.extend(event.body());
            self.lines.push(b'\n');
        }
        self.output.write(&self.lines)
    }
}

flumewasm::export!(sink Printer);
