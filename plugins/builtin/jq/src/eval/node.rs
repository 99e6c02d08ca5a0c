//! A compiled program, in which every name has become a position.

use crate::library::Native;
use crate::value::operators::Operator;
use crate::value::{Text, Val};

pub struct Node {
    pub op: Op,
    pub results: Results,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Results {
    AtMostOne,
    /// At most one, if that holds for each filter that was passed to the functions around it.
    LikeParameters,
    Any,
}

type Sub = Box<Node>;

pub enum Op {
    Identity,
    Constant(Val<'static>),
    /// These three count frames of the environment from the innermost.
    Variable(usize),
    Parameter(usize),
    Break(usize),
    /// An `Index` whose key is a constant name, with no `?`.
    Field(Sub, String),
    Index {
        of: Sub,
        key: Sub,
        is_optional: bool,
    },
    Iterate {
        of: Sub,
        is_optional: bool,
    },
    Operator(Operator, Sub, Sub),
    Native(Native, Vec<Node>),
    /// Joins its parts as text.
    Template(Vec<Node>),
    Array(Sub),
    Object(Vec<(Node, Node)>),
    /// An `Object` whose names are constant and differ, and whose values have at most one result.
    Record(Vec<(String, Node)>),
    Pipe(Sub, Sub),
    Comma(Vec<Node>),
    If(Sub, Sub, Sub),
    Alternative(Sub, Sub),
    Try(Sub, Sub),
    First(Sub),
    Range(Sub, Sub),
    Label(Sub),
    Bind(Binding, Sub),
    Reduce {
        each: Binding,
        start: Sub,
        update: Sub,
    },
    Foreach {
        each: Binding,
        start: Sub,
        update: Sub,
        extract: Sub,
    },
    /// The function was defined `frames_up` from the caller's innermost frame.
    Call {
        function: usize,
        frames_up: usize,
        arguments: Vec<Node>,
    },
    Path(Sub),
    GetPath(Sub),
    Update(Update),
    Delete(Sub),
}

pub struct Binding {
    pub source: Sub,
    /// The alternatives. None stands for one plain variable.
    pub patterns: Option<Vec<Pattern>>,
}

/// Takes a value apart into slots. The value itself is slot 0, and each step fills the next.
#[derive(Default)]
pub struct Pattern {
    /// The slot to index, and the key.
    pub steps: Vec<(usize, Node)>,
    /// The slot of each variable of the binding. One that only other alternatives have is null.
    pub variables: Vec<Option<usize>>,
}

pub struct Update {
    pub paths: Sub,
    /// The one path, where it is just names.
    pub constant_path: Option<Vec<Val<'static>>>,
    pub change: Sub,
    /// Whether `change` may have no result, which deletes.
    pub may_delete: bool,
}

impl Node {
    /// A call's `results` depend on its function, so the compiler sets those.
    pub fn new(op: Op) -> Self {
        fn most<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> Results {
            nodes.into_iter().map(|node| node.results).max().unwrap_or(Results::AtMostOne)
        }
        let results = match &op {
            Op::Identity | Op::Constant(_) | Op::Variable(_) | Op::Break(_) => Results::AtMostOne,
            Op::Array(_) | Op::Record(_) | Op::First(_) | Op::Update(_) | Op::Delete(_) => {
                Results::AtMostOne
            }
            Op::Parameter(_) => Results::LikeParameters,
            Op::Field(only, _) | Op::Label(only) | Op::Path(only) | Op::GetPath(only) => {
                only.results
            }
            Op::Reduce { start, .. } => start.results,
            Op::Index { of: a, key: b, .. }
            | Op::Operator(_, a, b)
            | Op::Pipe(a, b)
            | Op::Alternative(a, b)
            | Op::Try(a, b)
            | Op::Bind(Binding { source: a, patterns: None }, b) => a.results.max(b.results),
            Op::If(test, then, otherwise) => most([&**test, then, otherwise]),
            Op::Native(_, nodes) | Op::Template(nodes) => most(nodes),
            Op::Comma(nodes) if nodes.len() < 2 => most(nodes),
            Op::Object(fields) => most(fields.iter().flat_map(|(name, value)| [name, value])),
            Op::Bind(Binding { source, patterns: Some(patterns) }, body) if patterns.len() == 1 => {
                most(patterns[0].steps.iter().map(|(_, key)| key).chain([&**source, body]))
            }
            Op::Comma(_) | Op::Bind(..) | Op::Iterate { .. } | Op::Range(..) => Results::Any,
            Op::Foreach { .. } | Op::Call { .. } => Results::Any,
        };
        Self { op, results }
    }

    /// The nodes between its commas.
    pub fn listed(&self) -> &[Self] {
        if let Op::Comma(nodes) = &self.op { nodes } else { std::slice::from_ref(self) }
    }

    pub fn constant(&self) -> Option<&Val<'static>> {
        if let Op::Constant(value) = &self.op { Some(value) } else { None }
    }
}

impl From<Op> for Box<Node> {
    fn from(op: Op) -> Self {
        Node::new(op).into()
    }
}

/// The keys of a path that is just names.
pub fn constant_path(node: &Node) -> Option<Vec<Val<'static>>> {
    match &node.op {
        Op::Identity => Some(Vec::new()),
        Op::Field(of, name) => Some([constant_path(of)?, vec![Text::copy(name).into()]].concat()),
        _ => None,
    }
}
