//! Compiles functions, and calls of them.

use std::mem::take;

use super::scope::Name;
use super::{Compiler, empty};
use crate::eval::node::{Binding, Node, Op, Results};
use crate::library;
use crate::syntax::{Definition, Form, Term};
use crate::value::{Text, Val};

/// The functions that are nodes of their own.
const INTRINSICS: [(&str, usize); 9] = [
    ("builtins", 0),
    ("del", 1),
    ("empty", 0),
    ("env", 0),
    ("first", 1),
    ("getpath", 1),
    ("path", 1),
    ("range", 2),
    ("select", 1),
];

impl<'t> Compiler<'t> {
    pub(super) fn define(&mut self, definition: &'t Definition, rest: &'t Term) -> Node {
        let index = self.reserve();
        let name =
            Name::Function { name: definition.name, arity: definition.parameters.len(), index };
        self.with([name], |compiler| {
            compiler.functions[index] = compiler.body(definition);
            compiler.node(rest)
        })
    }

    /// Makes room for a function. Until its body is known, a call of it may have any number of results.
    fn reserve(&mut self) -> usize {
        self.functions.push(Node { op: empty(), results: Results::Any });
        self.functions.len() - 1
    }

    /// `def f($a): BODY` is `def f(a): a as $a | BODY`.
    fn body(&mut self, definition: &'t Definition) -> Node {
        let parameters = &definition.parameters;
        let filters = parameters.iter().map(|name| Name::Parameter(name.trim_start_matches('$')));
        let values: Vec<_> =
            parameters.iter().enumerate().filter(|(_, name)| name.starts_with('$')).collect();
        let variables = values.iter().map(|(_, name)| Name::Variable(name));
        let body = self.with(filters.chain(variables), |compiler| compiler.node(&definition.body));
        values.iter().enumerate().rev().fold(body, |body, (bound, (position, _))| {
            let source = Op::Parameter(bound + parameters.len() - 1 - position).into();
            Node::new(Op::Bind(Binding { source, patterns: None }, body.into()))
        })
    }

    /// The program's own parameter or function of this name, and how many frames out it is.
    fn defined(&self, wanted: &str, count: usize) -> Option<(usize, Name<'t>)> {
        self.scope.names().find(|(_, name)| match *name {
            Name::Parameter(name) => name == wanted && count == 0,
            Name::Function { name, arity, .. } => name == wanted && arity == count,
            _ => false,
        })
    }

    pub(super) fn call(&mut self, term: &Term, name: &str, arguments: &'t [Term]) -> Node {
        match (name, arguments) {
            ("null", []) => return Node::new(Op::Constant(Val::Null)),
            ("true" | "false", []) => return Node::new(Op::Constant((name == "true").into())),
            _ => {}
        }
        let arguments = self.nodes(arguments);
        match self.defined(name, arguments.len()) {
            Some((frames_up, Name::Function { index, .. })) => {
                self.call_at(index, frames_up, arguments)
            }
            Some((index, _)) => Node::new(Op::Parameter(index)),
            None => self.call_library(term, if name == ".." { "recurse" } else { name }, arguments),
        }
    }

    fn call_at(&self, function: usize, frames_up: usize, arguments: Vec<Node>) -> Node {
        let results = match self.functions[function].results {
            Results::LikeParameters => {
                let outer =
                    self.scope.has_parameter_beyond(frames_up).then_some(Results::LikeParameters);
                arguments
                    .iter()
                    .map(|argument| argument.results)
                    .chain(outer)
                    .max()
                    .unwrap_or(Results::Any)
            }
            known => known,
        };
        Node { op: Op::Call { function, frames_up, arguments }, results }
    }

    fn call_library(&mut self, term: &Term, name: &str, mut arguments: Vec<Node>) -> Node {
        let arity = arguments.len();
        let constants: Vec<_> = arguments.iter().map(Node::constant).collect();
        if let Err(problem) = library::check_arguments(name, &constants) {
            return Node::new(self.refuse(term, &problem));
        }
        self.logs |= matches!(name, "debug" | "stderr");
        // With no flags it has at most one result, which the prelude has no way to say.
        if name == "capture" && matches!(constants[..], [Some(Val::Text(_))]) {
            let unless_null = Op::Alternative(Op::Identity.into(), empty().into());
            let first = Op::Native(library::first_capture, arguments);
            return Node::new(Op::Pipe(first.into(), unless_null.into()));
        }
        if let Some(native) = library::native(name, arity) {
            return Node::new(Op::Native(native, arguments));
        }
        if let Some(function) = self.prelude_function(name, arity) {
            return self.call_at(function, self.scope.frames(), arguments);
        }
        let mut argument = || Box::new(arguments.remove(0));
        Node::new(match (name, arity) {
            ("builtins", 0) => Op::Constant(
                self.library()
                    .map(|(name, arity)| Text::copy(&format!("{name}/{arity}")))
                    .collect(),
            ),
            ("del", 1) => Op::Delete(argument()),
            ("empty", 0) => empty(),
            ("env", 0) => Op::Constant(Val::object([])),
            ("first", 1) => Op::First(argument()),
            ("getpath", 1) => Op::GetPath(argument()),
            ("path", 1) => Op::Path(argument()),
            ("range", 2) => Op::Range(argument(), argument()),
            ("select", 1) => Op::If(argument(), Op::Identity.into(), empty().into()),
            _ if library::is_left_out(name) => self
                .refuse(term, &format!("a program sees only its record, so it cannot use {name}")),
            _ => self.refuse(term, &format!("undefined function {name}/{arity}")),
        })
    }

    /// The name and arity of each public function.
    fn library(&self) -> impl Iterator<Item = (&str, usize)> {
        let prelude =
            self.prelude.iter().map(|(function, _)| (function.name, function.parameters.len()));
        library::natives()
            .chain(INTRINSICS)
            .chain(prelude)
            .filter(|(name, _)| !name.starts_with('_'))
    }

    fn prelude_function(&mut self, name: &str, arity: usize) -> Option<usize> {
        let is_it =
            |function: &Definition| function.name == name && function.parameters.len() == arity;
        let at = self.prelude.iter().position(|(function, _)| is_it(function))?;
        if self.prelude[at].1.is_none() {
            let index = self.reserve();
            self.prelude[at].1 = Some(index);
            // The program's own definitions do not change what the prelude's names mean.
            let scope = take(&mut self.scope);
            self.functions[index] = self.body(self.prelude[at].0);
            self.scope = scope;
        }
        self.prelude[at].1
    }

    pub(super) fn pipe(&mut self, left: &'t Term, right: &'t Term) -> Op {
        let next = if let Form::Pipe(next, _) = &right.form { next } else { right };
        // Text cannot hold what is not UTF-8, so bytes are decoded without passing through it.
        if matches!((&left.form, &next.form), (Form::Format("@base64d"), Form::Call("tobytes", _)))
            && self.defined("tobytes", 0).is_none()
        {
            return Op::Pipe(
                Op::Native(library::decode_base64, Vec::new()).into(),
                self.sub(right),
            );
        }
        Op::Pipe(self.sub(left), self.sub(right))
    }
}
