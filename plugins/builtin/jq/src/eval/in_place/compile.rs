//! Turns nodes into steps, where there is a step for each. Calls are replaced by what they call.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::buffer::Span;
use super::maps::{Name, Wanted};
use super::{InPlace, Parts, Run, Step};
use crate::eval::Program;
use crate::eval::node::{Binding, Node, Op, Results, Update, constant_path};
use crate::library::{self, Native};
use crate::value::{Val, document};

/// These bound what writing out the calls can make of a short program.
const MAX_STEPS: usize = 10_000;
pub const MAX_DEPTH: usize = 64;

pub fn compile(program: &Program) -> Option<InPlace> {
    if program.logs || program.main.results != Results::AtMostOne {
        return None;
    }
    let mut compiler =
        Compiler { program, run: Run::default(), texts: BTreeMap::new(), steps: 0, depth: 0 };
    let main = compiler.stage(&program.main, &[])?;
    Some(InPlace { main, run: compiler.run })
}

struct Compiler<'p> {
    program: &'p Program,
    run: Run,
    /// The names of fields, so that each is one constant.
    texts: BTreeMap<String, Span>,
    steps: usize,
    depth: usize,
}

/// Stands for a frame of the evaluator's environment. The innermost comes last.
#[derive(Clone)]
enum Frame<'p> {
    Slot(usize),
    Filter(&'p Node, Rc<[Frame<'p>]>),
}

/// The fields of one input that its steps read, each with its slot.
type Fields = Vec<(Name, usize)>;

impl<'p> Compiler<'p> {
    fn slot(&mut self) -> usize {
        self.run.slots.push(None);
        self.run.slots.len() - 1
    }

    fn constant(&mut self, value: &Val) -> Option<Span> {
        document::write(value, self.run.doc.clear(), MAX_DEPTH).ok()?;
        document::reads_back(value)
            .then(|| self.run.buffer.constant(self.run.doc.finish().as_cbor()))
    }

    fn text(&mut self, text: &str) -> Option<Span> {
        if !self.texts.contains_key(text) {
            let span = self.constant(&text.into())?;
            self.texts.insert(text.into(), span);
        }
        self.texts.get(text).copied()
    }

    fn name(&mut self, text: &str) -> Option<Name> {
        let encoded = self.text(text)?;
        Name::new(&self.run.buffer, encoded)
    }

    fn path(&mut self, keys: &[Val]) -> Option<Vec<Name>> {
        keys.iter().map(|key| self.name(key.as_str()?)).collect()
    }

    /// A node that has an input of its own.
    fn stage(&mut self, node: &'p Node, env: &[Frame<'p>]) -> Option<Step> {
        let mut wanted = Fields::new();
        let step = self.step(node, env, &mut wanted)?;
        Some(if wanted.is_empty() { step } else { scan(wanted, step) })
    }

    fn sub(&mut self, node: &'p Node, env: &[Frame<'p>], wanted: &mut Fields) -> Option<Box<Step>> {
        self.step(node, env, wanted).map(Box::new)
    }

    fn parts(
        &mut self,
        nodes: impl Iterator<Item = &'p Node>,
        env: &[Frame<'p>],
        wanted: &mut Fields,
    ) -> Option<Parts> {
        nodes.map(|node| Some((self.step(node, env, wanted)?, self.slot()))).collect()
    }

    fn step(&mut self, node: &'p Node, env: &[Frame<'p>], wanted: &mut Fields) -> Option<Step> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            return None;
        }
        let step = self.translate(node, env, wanted);
        self.depth -= 1;
        step
    }

    fn translate(
        &mut self,
        node: &'p Node,
        env: &[Frame<'p>],
        wanted: &mut Fields,
    ) -> Option<Step> {
        Some(match &node.op {
            Op::Identity => Step::Input,
            Op::Constant(Val::Bool(value)) => Step::Constant(Span::boolean(*value)),
            Op::Constant(value) => Step::Constant(self.constant(value)?),
            Op::Comma(nodes) if nodes.is_empty() => Step::Empty,
            Op::Variable(index) | Op::Parameter(index) => match &env[env.len() - 1 - index] {
                Frame::Slot(slot) => Step::Slot(*slot),
                Frame::Filter(filter, env) => self.step(filter, env, wanted)?,
            },
            Op::Field(of, name) => self.field(of, name, env, wanted)?,
            // A `?` or a `try` matters only after an error, and at an error the run gives up.
            Op::Index { of, key, .. } => match key.constant().and_then(Val::as_str) {
                Some(name) => self.field(of, name, env, wanted)?,
                None => Step::Index(self.sub(of, env, wanted)?, self.sub(key, env, wanted)?),
            },
            Op::Try(body, _) | Op::First(body) => self.step(body, env, wanted)?,
            Op::Operator(operator, left, right) => Step::Operator(
                *operator,
                self.sub(left, env, wanted)?,
                self.sub(right, env, wanted)?,
            ),
            Op::Native(function, nodes) if let Some(separator) = separator(*function, nodes) => {
                Step::Split(separator)
            }
            Op::Native(function, nodes) => {
                Step::Native(*function, self.parts(nodes.iter().rev(), env, wanted)?)
            }
            Op::Template(nodes) => Step::Template(self.parts(nodes.iter().rev(), env, wanted)?),
            Op::Array(items) => self.array(items, env, wanted)?,
            Op::Record(fields) => {
                let names =
                    fields.iter().map(|(name, _)| self.text(name)).collect::<Option<_>>()?;
                Step::Object(names, self.parts(fields.iter().map(|(_, value)| value), env, wanted)?)
            }
            Op::Pipe(left, right) => match self.step(left, env, wanted)? {
                // What follows a `select` has the same input, and shares its scan.
                Step::If(test, then, otherwise)
                    if matches!((&*then, &*otherwise), (Step::Input, Step::Empty)) =>
                {
                    Step::If(test, self.sub(right, env, wanted)?, otherwise)
                }
                left => Step::Pipe(left.into(), self.stage(right, env)?.into()),
            },
            Op::If(test, then, otherwise) => Step::If(
                self.sub(test, env, wanted)?,
                self.sub(then, env, wanted)?,
                self.sub(otherwise, env, wanted)?,
            ),
            Op::Alternative(left, right) => {
                Step::Alternative(self.sub(left, env, wanted)?, self.sub(right, env, wanted)?)
            }
            Op::Bind(Binding { source, patterns: None }, body) => {
                let slot = self.slot();
                let inner = [env, &[Frame::Slot(slot)]].concat();
                Step::Bind(slot, self.sub(source, env, wanted)?, self.sub(body, &inner, wanted)?)
            }
            Op::Call { function, frames_up, arguments } => {
                let mut inner = env[..env.len() - frames_up].to_vec();
                inner.extend(arguments.iter().map(|argument| Frame::Filter(argument, env.into())));
                self.step(&self.program.functions[*function], &inner, wanted)?
            }
            Op::Update(Update { constant_path: Some(keys), change, .. }) => {
                Step::Set(self.path(keys)?, self.stage(change, env)?.into())
            }
            Op::Delete(places) => self.delete(places)?,
            _ => return None,
        })
    }

    fn field(
        &mut self,
        of: &'p Node,
        name: &str,
        env: &[Frame<'p>],
        wanted: &mut Fields,
    ) -> Option<Step> {
        let name = self.name(name)?;
        match self.step(of, env, wanted)? {
            Step::Input
                if let Some((_, slot)) = wanted.iter().find(|(known, _)| *known == name) =>
            {
                Some(Step::Slot(*slot))
            }
            Step::Input => {
                wanted.push((name, self.slot()));
                wanted.last().map(|(_, slot)| Step::Slot(*slot))
            }
            of => {
                let slot = self.slot();
                Some(Step::Pipe(of.into(), scan(vec![(name, slot)], Step::Slot(slot)).into()))
            }
        }
    }

    fn array(&mut self, items: &'p Node, env: &[Frame<'p>], wanted: &mut Fields) -> Option<Step> {
        let parts = self.parts(items.listed().iter(), env, wanted)?;
        // An item with no result would make the array shorter, and not take it away.
        let or_give_up = |(item, slot)| (Step::Required(Box::new(item)), slot);
        Some(Step::Array(parts.into_iter().map(or_give_up).collect()))
    }

    fn delete(&mut self, places: &Node) -> Option<Step> {
        let paths = places.listed().iter().map(|place| self.path(&constant_path(place)?));
        let paths: Vec<_> = paths.collect::<Option<_>>()?;
        // One after the other is the same as all at once, unless one lies within another.
        let is_apart = |path| paths.iter().filter(|other| other.starts_with(path)).count() == 1;
        paths.iter().all(|path| is_apart(path)).then_some(Step::Delete(paths))
    }
}

/// The separator of a call of `split`, if it is a constant of one byte.
fn separator(function: Native, arguments: &[Node]) -> Option<u8> {
    let [argument] = arguments else { return None };
    let &[separator] = argument.constant()?.as_str()?.as_bytes() else { return None };
    std::ptr::fn_addr_eq(function, library::native("split", 1)?).then_some(separator)
}

fn scan(fields: Fields, body: Step) -> Step {
    Step::Scan(Wanted::new(fields).into(), body.into())
}
