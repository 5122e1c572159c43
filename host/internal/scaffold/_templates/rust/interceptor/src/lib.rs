use flumewasm::{Batch, Interceptor, Opt, Pairs, Plugin, Result, Type};

struct FirstWord {
    header: String,
}

impl Plugin for FirstWord {
    const NAME: &str = "__NAME__";
    const HELP: &str = "Copies the first word of the body to a header.";
    const OPTIONS: &[Opt] =
        &[Opt::new("header", Type::String, "The header to set.").default("word")];

    fn configure(options: &Pairs) -> Result<Self> {
        let header = options.get("header")?;
        Ok(Self { header })
    }
}

impl Interceptor for FirstWord {
    const STATELESS: bool = true; // what it makes of an event depends on no other event

    fn intercept(&mut self, batch: &Batch) -> Result {
        for event in batch {
            let body = event.body();
            if body.is_empty() {
                event.discard();
                continue;
            }
            let end = flumewasm::find_byte(body, b' ');
            event.set_header(&self.header, &body[..end.unwrap_or(body.len())]);
        }
        Ok(())
    }
}

flumewasm::export!(interceptor FirstWord);
