//! `jq`: runs a jq program on each value, or on each whole record.

#[cfg(target_arch = "wasm32")]
mod allocator;
mod convert;
mod envelope;
mod key_from;
mod keys;
mod program;
mod spelling;
#[cfg(test)]
mod tests;

use common::{Config, Tombstones, config};
use jaq_json::{Rc, Val};
use wasmstreams::{Builder, Init, Manifest, Message, Output, Processor, Record, Result};

use envelope::Unwrapper;
use program::Program;

wasmstreams::export!(processor: Jq);

struct Jq {
    program: Program,
    /// Present with `record: true`.
    unwrapper: Option<Unwrapper>,
    tombstones: Tombstones,
    doc: Builder,
}

impl Processor for Jq {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let program = config.required("program", "select(.amount > 100)", Program::read);
        let whole_record = config.optional("record", config::boolean).unwrap_or(false);
        let tombstones = Tombstones::read(&mut config, Tombstones::Pass);
        let manifest = Manifest::new().fills_global_with_results();
        let code =
            init.config.get("program")?.and_then(|program| program.as_str()).unwrap_or_default();
        init.declare(&match whole_record {
            false => manifest.keeps_keys().keeps_time(0).outputs(&[]),
            true if keys::are_set(code) => manifest.key_from(&key_from::describe(code)),
            true => manifest,
        });
        let unwrapper = whole_record.then(Unwrapper::default);
        config
            .finish(|| Some(Self { program: program?, unwrapper, tombstones, doc: Builder::new() }))
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.tombstones.handle(record, out) {
            return Ok(());
        }
        let value = convert::to_jaq(record.value())?;
        // A weak reference does not force the program to copy the object before changing it, yet a
        // changed one has a new address. So an object at this address is the input, untouched.
        let original =
            if let Val::Obj(fields) = &value { Some(Rc::downgrade(fields)) } else { None };
        let is_original = |value: &Val| matches!((value, &original), (Val::Obj(fields), Some(original)) if Rc::as_ptr(fields) == original.as_ptr());
        let input = if self.unwrapper.is_some() { envelope::wrap(record, value) } else { value };
        self.program.run(input, record.wall_time(), |result| {
            let (mut message, value) = match &mut self.unwrapper {
                Some(unwrapper) => unwrapper.unwrap(result, record)?,
                None => (Message::from(record), Some(result)),
            };
            if let Some(value) = value.filter(|value| !is_original(value)) {
                message.value = convert::to_value(value, &mut self.doc)?;
            }
            out.emit(message);
            Ok(())
        })
    }
}
