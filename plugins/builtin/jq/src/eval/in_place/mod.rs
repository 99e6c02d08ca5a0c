//! A quicker way to run the commonest programs: those with no loop and at most one result.
//!
//! Every value is a span of CBOR in one buffer, so a field is moved without being decoded, and an
//! assignment splices bytes. Only the usual cases are known here. At anything else, errors included,
//! a run gives up, and the evaluator takes the record from the start.

mod buffer;
mod compile;
mod maps;
mod parts;
mod record;
#[cfg(test)]
mod tests;

use exact::Decimal;
use wasmstreams::{Builder, Doc, Value};

use crate::library::{MAX_ARGUMENTS, Native};
use crate::value::operators::Operator;
use crate::value::{self, Number, Val, document, json};
use buffer::{Buffer, Span};
use maps::{Name, Wanted};

pub use compile::compile;
pub use record::OnRecord;

pub struct InPlace {
    main: Step,
    run: Run,
}

pub enum Verdict<T> {
    GaveUp,
    NoResult,
    Result(T),
}

impl<T> Verdict<T> {
    #[inline(always)]
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Verdict<U> {
        match self {
            Self::GaveUp => Verdict::GaveUp,
            Self::NoResult => Verdict::NoResult,
            Self::Result(result) => Verdict::Result(change(result)),
        }
    }
}

type Sub = Box<Step>;

enum Step {
    Input,
    Constant(Span),
    /// A variable, or a field that `Scan` has found.
    Slot(usize),
    Empty,
    /// Finds, in one pass over the input, all the fields that its body reads.
    Scan(Box<Wanted>, Sub),
    Bind(usize, Sub, Sub),
    Pipe(Sub, Sub),
    If(Sub, Sub, Sub),
    Alternative(Sub, Sub),
    Operator(Operator, Sub, Sub),
    Native(Native, Parts),
    /// What is indexed, and the key.
    Index(Sub, Sub),
    /// Splits text at an ASCII character.
    Split(u8),
    Template(Parts),
    Array(Parts),
    /// The names, as CBOR, and the values.
    Object(Vec<Span>, Parts),
    /// Changes the field at a path. The step gets its old value.
    Set(Vec<Name>, Sub),
    /// Gives up where the step has no result.
    Required(Sub),
    Delete(Vec<Vec<Name>>),
}

/// Steps in the order that they run, each with the slot for its result.
type Parts = Vec<(Step, usize)>;

/// What a step gives is None both when it has no result and when the run gives up. That keeps it
/// in a register.
#[derive(Default)]
struct Run {
    buffer: Buffer,
    slots: Vec<Option<Span>>,
    /// Whether the None on its way up is for no result.
    is_empty: bool,
    /// Numbers that were computed, and have not been encoded yet.
    numbers: Vec<Number>,
    /// From here on the buffer may hold a number that would not decode as it was, such as a third.
    lossy_from: Option<usize>,
    doc: Builder,
    text: String,
    /// Where the parts of a split end.
    ends: Vec<usize>,
}

impl InPlace {
    #[inline]
    pub fn run<'a>(&'a mut self, doc: Doc<'a>) -> Verdict<Value<'a>> {
        let run = &mut self.run;
        let input = run.restart(doc.as_cbor());
        let Some(result) = run.step(&self.main, input) else { return run.without_result() };
        let result = run.encoded(result);
        Verdict::Result(run.value(result, input, doc))
    }
}

impl Run {
    #[inline(always)]
    fn restart(&mut self, input: &[u8]) -> Span {
        (self.is_empty, self.lossy_from) = (false, None);
        self.numbers.clear();
        self.buffer.restart(input)
    }

    fn without_result<T>(&self) -> Verdict<T> {
        if self.is_empty { Verdict::NoResult } else { Verdict::GaveUp }
    }

    /// An encoded result as a record's value. `input` is the copy of `doc`.
    #[inline(always)]
    fn value<'a>(&'a self, result: Span, input: Span, doc: Doc<'a>) -> Value<'a> {
        // The host's own bytes can go back to it by their address.
        let doc = if result == input { doc } else { Doc::new(self.buffer.get(result)) };
        match self.buffer.first_byte(result) >> 5 {
            buffer::MAP => Value::Doc(doc),
            _ if doc.is_null() => Value::Null,
            _ => doc.as_bytes().map_or(Value::Doc(doc), Value::Bytes),
        }
    }

    #[inline(always)]
    fn operand(&mut self, step: &Step, input: Span) -> Option<Span> {
        match step {
            Step::Slot(slot) => self.slots[*slot],
            Step::Constant(span) => Some(*span),
            _ => self.step(step, input),
        }
    }

    fn step(&mut self, mut step: &Step, mut input: Span) -> Option<Span> {
        loop {
            step = match step {
                Step::Input => return Some(input),
                Step::Constant(span) => return Some(*span),
                Step::Slot(slot) => return self.slots[*slot],
                Step::Empty => {
                    self.is_empty = true;
                    return None;
                }
                Step::Scan(wanted, body) => {
                    self.scan(input, wanted);
                    body
                }
                Step::Bind(slot, source, body) => {
                    self.slots[*slot] = Some(self.operand(source, input)?);
                    body
                }
                Step::Pipe(left, right) => {
                    input = self.operand(left, input)?;
                    right
                }
                Step::If(test, then, otherwise) => {
                    let answer = self.operand(test, input)?;
                    if self.is_true(answer)? { then } else { otherwise }
                }
                Step::Alternative(left, right) => match self.operand(left, input) {
                    Some(value) if self.is_true(value)? => return Some(value),
                    None if !std::mem::take(&mut self.is_empty) => return None,
                    _ => right,
                },
                Step::Operator(operator, left, right) => {
                    let right = self.operand(right, input)?;
                    let left = self.operand(left, input)?;
                    return self.operate(*operator, left, right);
                }
                Step::Native(function, arguments) => return self.call(*function, arguments, input),
                Step::Index(of, key) => {
                    let key = self.operand(key, input)?;
                    let of = self.operand(of, input)?;
                    return self.index(of, key);
                }
                Step::Split(separator) => return self.split(input, *separator),
                Step::Template(parts) => return self.template(parts, input),
                Step::Array(items) => return self.construct(buffer::ARRAY, &[], items, input),
                Step::Object(names, values) => {
                    return self.construct(buffer::MAP, names, values, input);
                }
                Step::Set(path, value) => return self.assign(path, value, input),
                Step::Required(step) => return self.required(step, input),
                Step::Delete(paths) => return self.delete(paths, input),
            };
        }
    }

    #[inline(always)]
    fn required(&mut self, step: &Step, input: Span) -> Option<Span> {
        let result = self.operand(step, input);
        self.is_empty = false;
        result
    }

    #[inline(always)]
    fn fill(&mut self, parts: &Parts, input: Span) -> Option<()> {
        for (step, slot) in parts {
            self.slots[*slot] = Some(self.operand(step, input)?);
        }
        Some(())
    }

    #[inline(always)]
    fn is_true(&self, value: Span) -> Option<bool> {
        if value.as_number().is_some() {
            return Some(true);
        }
        match self.buffer.first_byte(value) {
            buffer::FALSE | buffer::NULL => Some(false),
            first if first >> 5 == buffer::TAG => self.decode(value).map(|value| value.is_true()),
            _ => Some(true),
        }
    }

    #[inline(never)]
    fn operate(&mut self, operator: Operator, left: Span, right: Span) -> Option<Span> {
        if left.as_number().is_none()
            && right.as_number().is_none()
            && let Some(a) = self.buffer.small(left)
            && let Some(b) = self.buffer.small(right)
        {
            if let Some(orders) = operator.holds_for() {
                return Some(Span::boolean(orders.contain(a.cmp(&b))));
            }
            if let Some(result) = operator.on_small(a, b).filter(|_| self.lossy_from.is_none()) {
                let start = self.buffer.len();
                self.buffer.head(buffer::UNSIGNED, result as usize);
                return Some(self.buffer.since(start));
            }
        }
        self.operate_on_numbers(operator, left, right)
    }

    #[inline(never)]
    fn operate_on_numbers(&mut self, operator: Operator, left: Span, right: Span) -> Option<Span> {
        if let Some(a) = self.number(left)
            && let Some(b) = self.number(right)
        {
            return match operator.holds_for() {
                Some(orders) => Some(Span::boolean(orders.contain(a.compare(&b)?))),
                None => self.keep_number(operator.on_numbers(&a, &b)?),
            };
        }
        self.operate_on_others(operator, left, right)
    }

    #[inline(never)]
    fn operate_on_others(&mut self, operator: Operator, left: Span, right: Span) -> Option<Span> {
        if let Some(orders) = operator.holds_for()
            && let Some((a, b)) = self.buffer.text(left).zip(self.buffer.text(right))
        {
            return Some(Span::boolean(orders.contain(a.cmp(b))));
        }
        self.apply(|run| operator.apply(run.decode(left)?, run.decode(right)?).ok())
    }

    #[inline(always)]
    fn number(&self, value: Span) -> Option<Number> {
        match value.as_number() {
            Some(index) => Some(self.numbers[index].clone()),
            None => self.buffer.number(value).filter(|_| self.is_faithful(value)),
        }
    }

    #[inline(always)]
    fn is_faithful(&self, value: Span) -> bool {
        self.lossy_from.is_none_or(|from| value.end() <= from)
    }

    /// Gives up at NaN, which would be encoded as null.
    #[inline(always)]
    fn keep_number(&mut self, number: Number) -> Option<Span> {
        if number.is_nan() {
            return None;
        }
        self.numbers.push(number);
        Some(Span::number(self.numbers.len() - 1))
    }

    fn decode(&self, value: Span) -> Option<Val<'_>> {
        if let Some(index) = value.as_number() {
            return Some(self.numbers[index].clone().into());
        }
        let decoded = document::read(Doc::new(self.buffer.get(value))).ok()?;
        let has_no_fraction = matches!(decoded, Val::Text(_) | Val::Bool(_));
        (has_no_fraction || self.is_faithful(value)).then_some(decoded)
    }

    /// Leaves some work to the evaluator's own functions, and keeps its result.
    #[inline(never)]
    fn apply(&mut self, work: impl for<'r> FnOnce(&'r Self) -> Option<Val<'r>>) -> Option<Span> {
        // What it noted of a document is out of date if the buffer has moved.
        value::forget_documents();
        let mut doc = std::mem::take(&mut self.doc);
        let mut number = None;
        let written = work(self).and_then(|result| {
            if let Val::Number(result) = result {
                number = Some(result);
                return Some(());
            }
            document::write(&result, doc.clear(), compile::MAX_DEPTH).ok()?;
            document::reads_back(&result).then_some(())
        });
        self.doc = doc;
        written?;
        if let Some(number) = number {
            return self.keep_number(number);
        }
        Some(self.buffer.appended(self.doc.finish().as_cbor()))
    }

    /// The value as CBOR in the buffer.
    #[inline(always)]
    fn encoded(&mut self, value: Span) -> Span {
        value.as_number().map_or(value, |index| self.encode_number(index))
    }

    #[inline(never)]
    fn encode_number(&mut self, index: usize) -> Span {
        let (number, start) = (&self.numbers[index], self.buffer.len());
        if !number.reads_back() {
            self.lossy_from.get_or_insert(start);
        }
        match number {
            Number::Integer(value) if let Ok(small) = u32::try_from(*value) => {
                self.buffer.head(buffer::UNSIGNED, small as usize);
            }
            Number::Short { mantissa, exponent, .. }
                if let Some(float) = Decimal::new(*mantissa, *exponent).to_same_f64() =>
            {
                self.buffer.float(float);
            }
            other => self.buffer.append(other.write(self.doc.clear()).finish().as_cbor()),
        }
        self.buffer.since(start)
    }

    #[inline(never)]
    fn call(&mut self, function: Native, arguments: &Parts, input: Span) -> Option<Span> {
        self.fill(arguments, input)?;
        self.apply(|run| {
            let mut values: [Val; MAX_ARGUMENTS] = Default::default();
            for (value, (_, slot)) in values.iter_mut().zip(arguments.iter().rev()) {
                *value = run.decode(run.slots[*slot]?)?;
            }
            function(run.decode(input)?, &values[..arguments.len()]).ok()
        })
    }

    #[inline(never)]
    fn template(&mut self, parts: &Parts, input: Span) -> Option<Span> {
        self.fill(parts, input)?;
        let mut len = 0;
        for (_, slot) in parts {
            let value = self.slots[*slot]?;
            let text = match self.buffer.contents(value) {
                Some(text) => text,
                None => self.print(value)?,
            };
            self.slots[*slot] = Some(text);
            len += text.len();
        }
        let start = self.buffer.len();
        self.buffer.head(buffer::TEXT, len);
        for (_, slot) in parts.iter().rev() {
            self.buffer.copy(self.slots[*slot]?);
        }
        Some(self.buffer.since(start))
    }

    /// Gives bare text, with no head.
    #[inline(never)]
    fn print(&mut self, value: Span) -> Option<Span> {
        let (mut text, start) = (std::mem::take(&mut self.text), self.buffer.len());
        text.clear();
        let printed =
            self.decode(value).and_then(|value| json::print_plain(&value, &mut text).ok());
        self.buffer.append(text.as_bytes());
        self.text = text;
        printed.map(|()| self.buffer.since(start))
    }

    #[inline(never)]
    fn construct(
        &mut self,
        major: u8,
        names: &[Span],
        values: &Parts,
        input: Span,
    ) -> Option<Span> {
        for (step, slot) in values {
            let value = self.operand(step, input)?;
            self.slots[*slot] = Some(self.encoded(value));
        }
        let start = self.buffer.len();
        self.buffer.head(major, values.len());
        let mut names = names.iter();
        for (_, slot) in values {
            if let Some(name) = names.next() {
                self.buffer.copy(*name);
            }
            self.buffer.copy(self.slots[*slot]?);
        }
        Some(self.buffer.since(start))
    }
}
