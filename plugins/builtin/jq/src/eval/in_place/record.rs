//! Runs a program with `record: true` in place, without making an object of the record.
//!
//! Each field of the record has a slot. That serves the programs that read and set those fields by
//! name, and never look at the record as a whole.

use wasmstreams::{Doc, Message, Record};

use super::buffer::{self, Span};
use super::maps::Name;
use super::{InPlace, Run, Step, Verdict};

/// The fields that have slots. A program that names another is left to the evaluator.
const FIELDS: [&str; 4] = ["value", "key", "output", "timestamp"];
const VALUE: usize = 0;
const KEY: usize = 1;
const OUTPUT: usize = 2;
const TIMESTAMP: usize = 3;

pub struct OnRecord {
    main: Step,
    run: Run,
    /// That of the first field. The others follow it.
    first_slot: usize,
    /// Which fields the program names.
    named: [bool; FIELDS.len()],
}

impl OnRecord {
    pub fn new(InPlace { main, mut run }: InPlace) -> Option<Self> {
        let first_slot = run.slots.len();
        run.slots.extend(FIELDS.map(|_| None));
        let mut it = Self { main: Step::Empty, run, first_slot, named: Default::default() };
        it.main = it.changes(main, true)?;
        Some(it)
    }

    fn slot(&mut self, name: &[u8]) -> Option<usize> {
        let field = FIELDS.iter().position(|field| field.as_bytes() == name)?;
        self.named[field] = true;
        Some(self.first_slot + field)
    }

    fn slot_of(&mut self, name: &Name) -> Option<usize> {
        let text = name.text(&self.run.buffer).to_vec();
        self.slot(&text)
    }

    /// Turns a step from a record to a record into one that changes the slots.
    /// `is_alone` says that no other such step comes before or after it.
    fn changes(&mut self, step: Step, is_alone: bool) -> Option<Step> {
        let mut inner = |step: Box<Step>, is_alone| self.changes(*step, is_alone).map(Box::new);
        Some(match step {
            Step::Input | Step::Empty => step,
            Step::Pipe(left, right) => Step::Pipe(inner(left, false)?, inner(right, false)?),
            Step::If(test, then, otherwise) if is_apart(&test) => {
                Step::If(test, inner(then, is_alone)?, inner(otherwise, is_alone)?)
            }
            Step::Bind(slot, source, body) if is_apart(&source) => {
                Step::Bind(slot, source, inner(body, is_alone)?)
            }
            Step::Scan(wanted, body) => {
                let mut step = *inner(body, is_alone)?;
                for (name, slot) in &wanted.fields {
                    step = Step::Bind(*slot, Step::Slot(self.slot_of(name)?).into(), step.into());
                }
                step
            }
            Step::Set(path, change) => {
                let (name, rest) = path.split_first()?;
                let slot = self.slot_of(name)?;
                let new =
                    Step::Pipe(Step::Slot(slot).into(), Step::Set(rest.into(), change).into());
                Step::Bind(slot, new.into(), Step::Input.into())
            }
            // The fields that it lacks stay as they came, so nothing else may have changed or read them.
            Step::Object(names, values) if is_alone => {
                let mut step = Step::Input;
                for (name, (value, _)) in names.iter().zip(values).rev() {
                    let name = self.run.buffer.text(*name).filter(|_| is_apart(&value))?.to_vec();
                    step = Step::Bind(self.slot(&name)?, value.into(), step.into());
                }
                step
            }
            _ => return None,
        })
    }

    #[inline(never)]
    pub fn run<'a>(&'a mut self, record: Record<'a>, doc: Doc<'a>) -> Verdict<Message<'a>> {
        let Self { main, run, first_slot, named } = self;
        let input = run.restart(doc.as_cbor());
        // Any other value may change its kind by being read, as the document `null` becomes a tombstone.
        if doc.as_cbor().first().is_none_or(|first| first >> 5 != buffer::MAP) {
            return Verdict::GaveUp;
        }
        let mut fields = [Some(input), None, Some(Span::NULL), None];
        if named[KEY] {
            fields[KEY] = Some(record.key().map_or(Span::NULL, |key| {
                run.buffer.appended(run.doc.clear().text_or_bytes(key).finish().as_cbor())
            }));
        }
        if named[TIMESTAMP] {
            let timestamp = run.doc.clear().int(record.timestamp()).finish();
            fields[TIMESTAMP] = Some(run.buffer.appended(timestamp.as_cbor()));
        }
        *run.slots[*first_slot..].first_chunk_mut().expect("the fields have slots") = fields;
        if run.step(main, Span::NULL).is_none() {
            return run.without_result();
        }
        for (field, slot) in fields.iter_mut().zip(*first_slot..) {
            *field = run.slots[slot].map(|value| run.encoded(value));
        }
        run.message(fields, record, input, doc).map_or(Verdict::GaveUp, Verdict::Result)
    }
}

impl Run {
    #[inline(always)]
    fn message<'a>(
        &'a self,
        fields: [Option<Span>; FIELDS.len()],
        record: Record<'a>,
        input: Span,
        doc: Doc<'a>,
    ) -> Option<Message<'a>> {
        let text_or_null = |value: Span| match self.buffer.first_byte(value) {
            buffer::NULL => Some(None),
            _ => Doc::new(self.buffer.get(value)).as_str().map(Some),
        };
        let value = self.value(fields[VALUE]?, input, doc);
        let mut message = record.with_value(value);
        message.output = text_or_null(fields[OUTPUT]?)?.unwrap_or("");
        if let Some(key) = fields[KEY] {
            message.key = text_or_null(key)?.map(str::as_bytes);
        }
        if let Some(timestamp) = fields[TIMESTAMP] {
            message.timestamp =
                Doc::new(self.buffer.get(timestamp)).as_i64().filter(|at| *at >= 0)?;
        }
        Some(message)
    }
}

/// Whether a step makes no use of its input, other than through slots.
fn is_apart(step: &Step) -> bool {
    match step {
        Step::Constant(_) | Step::Slot(_) | Step::Empty => true,
        Step::Pipe(only, _) | Step::Required(only) => is_apart(only),
        Step::Bind(_, a, b)
        | Step::Alternative(a, b)
        | Step::Operator(_, a, b)
        | Step::Index(a, b) => is_apart(a) && is_apart(b),
        Step::If(test, then, otherwise) => is_apart(test) && is_apart(then) && is_apart(otherwise),
        Step::Template(parts) | Step::Array(parts) | Step::Object(_, parts) => {
            parts.iter().all(|(part, _)| is_apart(part))
        }
        Step::Input | Step::Scan(..) | Step::Native(..) | Step::Split(_) => false,
        Step::Set(..) | Step::Delete(_) => false,
    }
}
