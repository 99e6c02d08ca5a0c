//! Turns terms into nodes.

mod calls;
mod construct;
mod scope;

use wasmstreams::{Error, Result};

use super::Program;
use super::node::{self, Node, Op, Update, constant_path};
use crate::library;
use crate::syntax::{self, Binding, Definition, Form, Infix, Pattern, Step, Term, located};
use crate::value::{Text, Val};
use scope::{Name, Scope};

thread_local! {
    static PRELUDE: &'static Term<'static> =
        Box::leak(syntax::parse(library::PRELUDE).expect("the prelude is valid").into());
}

pub fn program(code: &str, term: &Term) -> Result<Program> {
    let mut compiler = Compiler {
        code,
        prelude: Vec::new(),
        scope: Scope::default(),
        functions: Vec::new(),
        problems: Vec::new(),
        logs: false,
    };
    let mut rest: &Term = PRELUDE.with(|prelude| *prelude);
    while let Form::Define(definition, next) = &rest.form {
        compiler.prelude.push((definition, None));
        rest = next;
    }
    let main = compiler.node(term);
    match compiler.problems.into_iter().reduce(Error::and) {
        Some(problems) => Err(problems),
        None => Ok(Program { main, functions: compiler.functions, logs: compiler.logs }),
    }
}

struct Compiler<'t> {
    code: &'t str,
    /// Each function of the prelude, and its place in `functions` once a call has needed it.
    prelude: Vec<(&'t Definition<'t>, Option<usize>)>,
    scope: Scope<'t>,
    functions: Vec<Node>,
    problems: Vec<Error>,
    logs: bool,
}

fn empty() -> Op {
    Op::Comma(Vec::new())
}

fn constant(value: impl Into<Val<'static>>) -> Box<Node> {
    Op::Constant(value.into()).into()
}

impl<'t> Compiler<'t> {
    /// Notes a problem, and gives a stand-in so that the others are found too.
    fn refuse(&mut self, term: &Term, problem: &str) -> Op {
        self.problems.push(located(self.code, term.span.start, problem));
        empty()
    }

    fn sub(&mut self, term: &'t Term) -> Box<Node> {
        self.node(term).into()
    }

    fn sub_or(&mut self, term: &'t Option<Box<Term>>, default: Op) -> Box<Node> {
        term.as_ref().map_or_else(|| default.into(), |term| self.sub(term))
    }

    fn nodes(&mut self, terms: &'t [Term]) -> Vec<Node> {
        terms.iter().map(|term| self.node(term)).collect()
    }

    /// Compiles with more names in scope.
    fn with<R>(
        &mut self,
        names: impl IntoIterator<Item = Name<'t>>,
        compile: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = self.scope.enter(names);
        let result = compile(self);
        self.scope.leave(outer);
        result
    }

    fn node(&mut self, term: &'t Term) -> Node {
        Node::new(match &term.form {
            Form::Identity => Op::Identity,
            Form::Number(number) => Op::Constant(number.clone().into_document_form().into()),
            Form::Text(text) => Op::Constant(Text::copy(text).into()),
            Form::Template(format, parts) => self.template(term, *format, parts),
            Form::Format(name) => self.format(term, name),
            Form::Array(items) => construct::array(self.sub_or(items, empty())),
            Form::Object(fields) => self.object(fields),
            Form::Variable(name) => self.variable(term, name),
            Form::Step(of, step, is_optional) => self.step(of, step, *is_optional),
            Form::Call(name, arguments) => return self.call(term, name, arguments),
            Form::Negate(operand) => {
                let operand = self.sub(operand);
                match operand.constant().and_then(Val::as_number) {
                    Some(number) => Op::Constant(number.negated().into()),
                    None => Op::Pipe(operand, Op::Native(library::negate, Vec::new()).into()),
                }
            }
            Form::Infix(operator, left, right) => self.infix(*operator, left, right),
            Form::Pipe(left, right) => self.pipe(left, right),
            Form::Comma(terms) => Op::Comma(self.nodes(terms)),
            Form::If(test, then, otherwise) => {
                Op::If(self.sub(test), self.sub(then), self.sub_or(otherwise, Op::Identity))
            }
            Form::Try(body, handler) => Op::Try(self.sub(body), self.sub_or(handler, empty())),
            Form::Bind(binding, body) => {
                let (binding, names) = self.binding(binding);
                Op::Bind(binding, self.with(names, |compiler| compiler.sub(body)))
            }
            Form::Reduce { each, start, update } => {
                let ((each, names), start) = (self.binding(each), self.sub(start));
                Op::Reduce {
                    each,
                    start,
                    update: self.with(names, |compiler| compiler.sub(update)),
                }
            }
            Form::Foreach { each, start, update, extract } => {
                let ((each, names), start) = (self.binding(each), self.sub(start));
                self.with(names, |compiler| {
                    let (update, extract) =
                        (compiler.sub(update), compiler.sub_or(extract, Op::Identity));
                    Op::Foreach { each, start, update, extract }
                })
            }
            Form::Define(definition, rest) => return self.define(definition, rest),
            Form::Label(name, body) => {
                Op::Label(self.with([Name::Label(name)], |compiler| compiler.sub(body)))
            }
            Form::Break(name) => match self.scope.frame(Name::Label(name)) {
                Some(index) => Op::Break(index),
                None => self.refuse(term, &format!("undefined label {name}")),
            },
        })
    }

    fn variable(&mut self, term: &Term, name: &str) -> Op {
        match (self.scope.frame(Name::Variable(name)), name) {
            (Some(index), _) => Op::Variable(index),
            (None, "$ENV") => Op::Constant(Val::object([])),
            (None, "$__loc__") => {
                let line = self.code[..term.span.start].matches('\n').count() + 1;
                Op::Constant(Val::object([("file", "<top-level>".into()), ("line", line.into())]))
            }
            (None, _) => self.refuse(term, &format!("undefined variable {name}")),
        }
    }

    fn step(&mut self, of: &'t Term, step: &'t Step, is_optional: bool) -> Op {
        let of = self.sub(of);
        match step {
            Step::Iterate => Op::Iterate { of, is_optional },
            Step::Index(key) => match &key.form {
                Form::Text(name) if !is_optional => Op::Field(of, name.clone()),
                _ => Op::Index { of, key: self.sub(key), is_optional },
            },
            Step::Slice(start, end) => {
                let fields = [("start", start), ("end", end)].map(|(name, bound)| {
                    (*constant(name), *self.sub_or(bound, Op::Constant(Val::Null)))
                });
                Op::Index { of, key: construct::object(fields.into()).into(), is_optional }
            }
        }
    }

    fn infix(&mut self, operator: Infix, left: &'t Term, right: &'t Term) -> Op {
        let boolean = |node| Op::If(node, constant(true), constant(false)).into();
        let new = || Op::Variable(0).into();
        let change = match operator {
            Infix::Operator(operator) => {
                return Op::Operator(operator, self.sub(left), self.sub(right));
            }
            Infix::And => return Op::If(self.sub(left), boolean(self.sub(right)), constant(false)),
            Infix::Or => return Op::If(self.sub(left), constant(true), boolean(self.sub(right))),
            Infix::Alternative => return Op::Alternative(self.sub(left), self.sub(right)),
            Infix::Update => return update(self.sub(left), self.sub(right), true),
            Infix::Assign => new(),
            Infix::UpdateWith(operator) => {
                Op::Operator(operator, Op::Identity.into(), new()).into()
            }
            Infix::UpdateIfMissing => Op::Alternative(Op::Identity.into(), new()).into(),
        };
        // `PATHS += VALUE` is `VALUE as $new | PATHS |= . + $new`.
        let paths = self.with([Name::Hidden], |compiler| compiler.sub(left));
        let binding = node::Binding { source: self.sub(right), patterns: None };
        Op::Bind(binding, update(paths, change, false).into())
    }

    /// Also returns the names that it binds.
    fn binding(&mut self, binding: &'t Binding) -> (node::Binding, Vec<Name<'t>>) {
        let source = self.sub(&binding.source);
        if let [Pattern { names, parts }] = &binding.patterns[..]
            && parts.is_empty()
        {
            return (node::Binding { source, patterns: None }, vec![Name::Variable(names[0])]);
        }
        let (mut patterns, mut names) = (Vec::new(), Vec::new());
        for pattern in &binding.patterns {
            let mut compiled = node::Pattern::default();
            self.pattern(pattern, &mut compiled, &mut names);
            patterns.push(compiled);
        }
        for pattern in &mut patterns {
            pattern.variables.resize(names.len(), None);
        }
        (node::Binding { source, patterns: Some(patterns) }, names)
    }

    /// The pattern takes apart the slot that was filled last.
    fn pattern(
        &mut self,
        pattern: &'t Pattern,
        into: &mut node::Pattern,
        names: &mut Vec<Name<'t>>,
    ) {
        let slot = into.steps.len();
        for name in pattern.names.iter().map(|name| Name::Variable(name)) {
            if !names.contains(&name) {
                names.push(name);
            }
            into.variables.resize(names.len(), None);
            let index = names.iter().position(|known| *known == name).expect("it is there now");
            into.variables[index].get_or_insert(slot);
        }
        for (key, part) in &pattern.parts {
            into.steps.push((slot, self.node(key)));
            self.pattern(part, into, names);
        }
    }
}

fn update(paths: Box<Node>, change: Box<Node>, may_delete: bool) -> Op {
    Op::Update(Update { constant_path: constant_path(&paths), paths, change, may_delete })
}
