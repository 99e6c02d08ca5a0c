//! Runs an expression that has at most one result.

use super::Machine;
use super::environment::Env;
use super::node::{Binding, Node, Op};
use crate::library::MAX_ARGUMENTS;
use crate::stop::{Outcome, Stop};
use crate::value::{Array, Object, Shared, Text, Val, json, path};

/// The result of an expression. Where it has none, neither has the one around it.
macro_rules! some {
    ($result:expr) => {
        match $result? {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

pub type AtMostOne<'a> = Outcome<'a, Option<Val<'a>>>;

impl<'a> Machine<'a> {
    /// The first result of any node.
    pub fn first(&self, node: &'a Node, input: Val<'a>, env: &Env<'a>) -> AtMostOne<'a> {
        if env.is_single(node) {
            return self.single(node, input, env);
        }
        let mut first = None;
        self.labelled(|label| {
            self.each(node, input, env, &mut |value| {
                first = Some(value);
                Err(Stop::Break(label))
            })
        })?;
        Ok(first)
    }

    /// Like `single`, for a caller that keeps the input.
    pub fn operand(&self, node: &'a Node, input: &Val<'a>, env: &Env<'a>) -> AtMostOne<'a> {
        Ok(Some(match &node.op {
            Op::Field(of, name) if matches!(of.op, Op::Identity) => path::field(input, name)?,
            Op::Constant(value) => value.borrowed(),
            Op::Variable(index) => env.value(*index).clone(),
            _ => return self.single(node, input.clone(), env),
        }))
    }

    /// The input is owned, so that a change to it needs no copy.
    pub fn single(&self, node: &'a Node, input: Val<'a>, env: &Env<'a>) -> AtMostOne<'a> {
        Ok(Some(match &node.op {
            Op::Identity => input,
            Op::Constant(_) | Op::Variable(_) => return self.operand(node, &input, env),
            Op::Field(of, name) => path::field(&some!(self.operand(of, &input, env)), name)?,
            Op::Operator(operator, left, right) => {
                let right = some!(self.operand(right, &input, env));
                operator.apply(some!(self.single(left, input, env)), right)?
            }
            Op::Pipe(left, right) => {
                return self.single(right, some!(self.single(left, input, env)), env);
            }
            Op::If(test, then, otherwise) => {
                let is_true = some!(self.operand(test, &input, env)).is_true();
                return self.single(if is_true { then } else { otherwise }, input, env);
            }
            Op::Comma(nodes) if nodes.is_empty() => return Ok(None),
            Op::Record(fields) => {
                let mut object = Shared::<Object>::new();
                let filled = object.edit();
                for (name, value) in fields {
                    filled.push(Text::Borrowed(name), some!(self.operand(value, &input, env)));
                }
                Val::Object(object)
            }
            _ => return self.single_less_common(node, input, env),
        }))
    }

    /// Apart from `single`, to keep that one's stack frame small.
    #[inline(never)]
    fn single_less_common(&self, node: &'a Node, input: Val<'a>, env: &Env<'a>) -> AtMostOne<'a> {
        self.check_stack()?;
        Ok(Some(match &node.op {
            Op::Native(function, nodes) => {
                let mut arguments: [Val; MAX_ARGUMENTS] = Default::default();
                for (argument, node) in arguments.iter_mut().zip(nodes).rev() {
                    *argument = some!(self.operand(node, &input, env));
                }
                function(input, &arguments[..nodes.len()])?
            }
            Op::Template(nodes) => {
                let mut parts = Array::new();
                for node in nodes.iter().rev() {
                    parts.edit().push(some!(self.operand(node, &input, env)));
                }
                join(parts.iter().rev())?
            }
            Op::Array(items) => {
                let mut array = Array::new();
                let filled = array.edit();
                self.each(items, input, env, &mut |item| {
                    filled.push(item);
                    Ok(())
                })?;
                Val::Array(array)
            }
            Op::Alternative(left, right) => match self.operand(left, &input, env)? {
                Some(value) if value.is_true() => value,
                _ => return self.single(right, input, env),
            },
            Op::Bind(Binding { source, patterns: None }, body) => {
                let env = env.clone().with_value(some!(self.operand(source, &input, env)));
                return self.single(body, input, &env);
            }
            Op::Parameter(index) => {
                let (filter, env) = env.filter(*index);
                return self.single(filter, input, env);
            }
            Op::Call { function, frames_up, arguments } => {
                let env = env.for_call(*frames_up, arguments);
                return self.single(&self.functions[*function], input, &env);
            }
            Op::Update(update) => self.update(update, input, env)?,
            Op::Delete(places) => self.delete(places, input, env)?,
            _ => {
                let mut only = None;
                self.generate(node, input, (), env, &mut |value, ()| {
                    only = Some(value);
                    Ok(())
                })?;
                return Ok(only);
            }
        }))
    }
}

/// The text of a template.
pub fn join<'v, 'a: 'v>(parts: impl Iterator<Item = &'v Val<'a>>) -> Outcome<'a, Val<'a>> {
    let mut text = Shared::<String>::new();
    let out = text.edit();
    for part in parts {
        json::print_plain(part, out)?;
    }
    Ok(Text::Owned(text).into())
}
