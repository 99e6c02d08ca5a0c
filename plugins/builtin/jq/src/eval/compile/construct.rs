//! Compiles what builds a string, an array or an object. One that is constant is built here, once.

use std::collections::BTreeSet;

use super::{Compiler, constant};
use crate::eval::node::{Node, Op, Results};
use crate::library;
use crate::syntax::{Form, Term};
use crate::value::{Object, Shared, Text, Val};

impl<'t> Compiler<'t> {
    pub(super) fn format(&mut self, term: &Term, name: &str) -> Op {
        match library::format(&name[1..]) {
            Some(format) => Op::Native(format, Vec::new()),
            None => self.refuse(term, &format!("undefined format {name}")),
        }
    }

    pub(super) fn template(&mut self, term: &Term, format: Option<&str>, parts: &'t [Term]) -> Op {
        let mut nodes = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            match format {
                _ if matches!(&part.form, Form::Text(text) if text.is_empty() && index % 2 == 0) => {
                }
                Some(name) if index % 2 == 1 => {
                    nodes.push(Node::new(Op::Pipe(self.sub(part), self.format(term, name).into())));
                }
                _ => nodes.push(self.node(part)),
            }
        }
        Op::Template(nodes)
    }

    pub(super) fn object(&mut self, fields: &'t [(Term, Option<Term>)]) -> Op {
        let mut nodes = Vec::new();
        for (name, value) in fields {
            let of = Op::Identity.into();
            nodes.push(match (value, &name.form) {
                (Some(value), _) => (self.node(name), self.node(value)),
                (None, Form::Text(text)) => {
                    (*constant(Text::copy(text)), Node::new(Op::Field(of, text.clone())))
                }
                (None, _) => {
                    let key = self.sub(name);
                    if key.results != Results::AtMostOne {
                        self.refuse(name, "a name that may have several results needs a value");
                    }
                    (self.node(name), Node::new(Op::Index { of, key, is_optional: false }))
                }
            });
        }
        object(nodes)
    }
}

pub fn array(items: Box<Node>) -> Op {
    let constants: Option<Val> =
        items.listed().iter().map(|node| node.constant().cloned()).collect();
    constants.map_or(Op::Array(items), Op::Constant)
}

pub fn object(fields: Vec<(Node, Node)>) -> Op {
    let names: Option<Vec<String>> =
        fields.iter().map(|(name, _)| Some(name.constant()?.as_str()?.into())).collect();
    let is_plain = |names: &Vec<String>| {
        BTreeSet::from_iter(names).len() == names.len()
            && fields.iter().all(|(_, value)| value.results == Results::AtMostOne)
    };
    let Some(names) = names.filter(is_plain) else { return Op::Object(fields) };
    let mut object = Shared::<Object>::new();
    for (name, (_, value)) in names.iter().zip(&fields) {
        let Some(value) = value.constant() else {
            return Op::Record(
                names.into_iter().zip(fields.into_iter().map(|(_, value)| value)).collect(),
            );
        };
        object.edit().push(Text::copy(name), value.clone());
    }
    Op::Constant(Val::Object(object))
}
