//! A sink for the push API of Grafana Loki. The agent adds the token to each request, so this code never holds it.

use flumewasm::{Batch, Call, Error, Handle, Kernel, Opt, Pairs, Plugin, Result, Shape, Sink, Type};
use std::io::Write;

struct Loki {
    url: Handle,
    streams: Kernel,
    entries: Kernel,
    gzip: Kernel,
    json: Vec<u8>,
}

impl Plugin for Loki {
    const NAME: &str = "loki";
    const HELP: &str = "Pushes events to Grafana Loki.";
    const OPTIONS: &[Opt] = &[
        Opt::new("url", Type::Endpoint, "Loki's address, with no path.").required().choices(&["http"]),
        Opt::new("labels", Type::String, "The headers that become labels.").shape(Shape::List),
    ];

    fn configure(options: &Pairs) -> Result<Self> {
        let mut stream = String::from(r#"{"stream":{"job":"flumewasm""#);
        for label in options.all::<String>("labels")? {
            if !label.starts_with(|c: char| c.is_ascii_alphabetic()) || label.contains(not_in_label) || label == "job" {
                return Err(Error::option("labels", format!("{label:?} is job, or is not letters, digits and _")));
            }
            stream += &format!(r#","{label}":"{{{label}}}""#);
        }
        Ok(Self {
            url: options.get("url")?,
            streams: renderer(&(stream + r#"},"values":["#))?,
            entries: renderer(r#"%t","{body}"]"#)?,
            gzip: Kernel::new("compress", &Pairs::new().with("format", "gzip").with("level", "1"))?,
            json: Vec::new(),
        })
    }
}

fn not_in_label(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

fn renderer(template: &str) -> Result<Kernel> {
    Kernel::new("render", &Pairs::new().with("format", "template").with("template", template).with("escape", "json"))
}

impl Loki {
    /// Neighbours with the same labels share a stream.
    fn encode(&mut self, batch: &Batch) -> Result {
        self.json.clear();
        self.json.extend(br#"{"streams":["#);
        let mut previous = None;
        let texts = self.streams.texts(batch)?.zip(self.entries.texts(batch)?);
        for ((stream, entry), position) in texts.zip(batch.position()..) {
            match previous.replace(stream) {
                Some(previous) if previous == stream => self.json.push(b','),
                Some(_) => self.json.extend(b"]},".iter().chain(stream)),
                None => self.json.extend(stream),
            }
            // Loki takes equal lines of one instant for repeats, so the position fills in the nanoseconds.
            let (millis, line) = entry.split_at(entry.iter().take_while(|&&byte| byte != b'"').count());
            self.json.extend(br#"[""#.iter().chain(millis));
            write!(self.json, "{:06}", position % 1_000_000)?;
            self.json.extend(line);
        }
        self.json.extend(b"]}]}");
        Ok(())
    }
}

impl Sink for Loki {
    fn deliver(&mut self, batch: &Batch) -> Result {
        self.encode(batch)?;
        let response = self.url.call(&Call {
            path: "/loki/api/v1/push",
            headers: Pairs::new().with("content-type", "application/json").with("content-encoding", "gzip"),
            body: self.gzip.apply_bytes(&self.json)?,
            ..Call::default()
        })?;
        let reason = || format!("Loki answered {}: {}", response.status, String::from_utf8_lossy(&response.body));
        match response.status {
            200..300 => {}
            // It may have kept some entries, but would refuse the others again.
            400 => {
                let reason = reason();
                batch.iter().for_each(|event| event.reject(&reason));
            }
            _ => return Err(Error::msg(reason())),
        }
        Ok(())
    }
}

flumewasm::export!(sink Loki);
