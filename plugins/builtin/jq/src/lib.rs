//! `jq`: runs a jq program on each value, or on each whole record.

#[cfg(test)]
mod allocation_tests;
mod envelope;
mod eval;
mod key_from;
mod keys;
mod library;
mod stop;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use common::{Config, Tombstones, config};
use wasmstreams::{Builder, Init, Message, Output, Processor, Record, Result, Value};

use envelope::Unwrapper;
use eval::{InPlace, OnRecord, Program, Verdict};
use stop::Stop;
use value::{Val, document};

wasmstreams::export!(processor: Jq);

struct Jq {
    program: Program,
    /// The quicker way to run it on a value, or else on a whole record.
    in_place: Option<InPlace>,
    on_record: Option<OnRecord>,
    /// Present with `record: true`.
    unwrapper: Option<Unwrapper>,
    tombstones: Tombstones,
    doc: Builder,
}

impl Processor for Jq {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let whole_record = config.optional("record", config::boolean).unwrap_or(false);
        let mut new_key = None;
        let program = config.required("program", "select(.amount > 100)", |doc| {
            let code = config::text(doc)?;
            let term = syntax::parse(code)?;
            new_key = keys::are_set(code).then(|| key_from::describe(code, &term));
            Program::compile(code, &term)
        });
        let tombstones = Tombstones::read(&mut config, Tombstones::Pass);
        let manifest = tombstones.manifest().fills_global_with_results();
        init.declare(&match new_key {
            _ if !whole_record => manifest.keeps_keys().keeps_time(0).outputs(&[]),
            Some(expression) => manifest.key_from(&expression).needs_values(),
            None => manifest,
        });
        let unwrapper = whole_record.then(Unwrapper::default);
        let mut in_place = program.as_ref().and_then(Program::in_place);
        let on_record = in_place.take_if(|_| whole_record).and_then(OnRecord::new);
        config.finish(|| {
            let (program, doc) = (program?, Builder::new());
            Some(Self { program, in_place, on_record, unwrapper, tombstones, doc })
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.tombstones.handle(record, out) {
            return Ok(());
        }
        library::set_wall_time(record.wall_time());
        let verdict = match (&mut self.in_place, &mut self.on_record, record.value()) {
            (Some(in_place), _, Value::Doc(doc)) => {
                in_place.run(doc).map(|value| record.with_value(value))
            }
            (_, Some(on_record), Value::Doc(doc)) => on_record.run(record, doc),
            _ => Verdict::GaveUp,
        };
        match verdict {
            Verdict::GaveUp => return self.evaluate(record, out),
            Verdict::NoResult => {}
            Verdict::Result(message) => out.emit(message),
        }
        Ok(())
    }
}

impl Jq {
    #[inline(never)]
    fn evaluate(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let Self { program, unwrapper, doc, .. } = self;
        let outcome = document::read_value(record.value()).and_then(|value| {
            let input = if unwrapper.is_some() { envelope::wrap(record, value) } else { value };
            program.run(input, |mut result| {
                if unwrapper.is_some() && matches!(result, Val::ObjectInPlace(_)) {
                    result = Val::Object(result.into_object()?);
                }
                let (mut message, value) = match unwrapper {
                    Some(unwrapper) => unwrapper.unwrap(&result, record)?,
                    None => (Message::from(record), Some(&result)),
                };
                if let Some(value) = value {
                    message.value = document::to_value(value, doc)?;
                }
                out.emit(message);
                Ok(())
            })
        });
        outcome.or_else(Stop::verdict)
    }
}
