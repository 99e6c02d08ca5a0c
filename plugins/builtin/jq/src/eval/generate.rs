//! Runs any expression, and hands each result to a callback.

use super::Machine;
use super::environment::Env;
use super::node::{Binding, Node, Op};
use super::single::join;
use super::trail::{Path, Trail};
use crate::stop::{Outcome, Stop, fail};
use crate::value::{Array, Number, Object, Shared, Text, Type, Val, path};

pub type Done<'a> = Outcome<'a, ()>;
pub type Next<'n, 'a, T> = &'n mut dyn FnMut(Val<'a>, T) -> Done<'a>;
type Each<'n, 'a> = &'n mut dyn FnMut(Val<'a>) -> Done<'a>;

impl<'a> Machine<'a> {
    /// The results alone, without their trails.
    #[inline]
    pub fn each(
        &self,
        node: &'a Node,
        input: Val<'a>,
        env: &Env<'a>,
        each: Each<'_, 'a>,
    ) -> Done<'a> {
        self.run(node, input, (), env, &mut |value, ()| each(value))
    }

    #[inline]
    pub fn run<T: Trail<'a>>(
        &self,
        node: &'a Node,
        input: Val<'a>,
        trail: T,
        env: &Env<'a>,
        next: Next<'_, 'a, T>,
    ) -> Done<'a> {
        if !T::IS_KEPT && env.is_single(node) {
            return self.single(node, input, env)?.map_or(Ok(()), |value| next(value, trail));
        }
        self.generate(node, input, trail, env, next)
    }

    /// What a node does last is done by going round the loop, so that a function which calls itself
    /// last takes no stack.
    pub fn generate<T: Trail<'a>>(
        &self,
        mut node: &'a Node,
        mut input: Val<'a>,
        trail: T,
        env: &Env<'a>,
        next: Next<'_, 'a, T>,
    ) -> Done<'a> {
        self.check_stack()?;
        let mut env = env.clone();
        loop {
            node = match &node.op {
                Op::Pipe(left, right) if !T::IS_KEPT && env.is_single(left) => {
                    let Some(value) = self.single(left, input, &env)? else { return Ok(()) };
                    input = value;
                    right
                }
                Op::Pipe(left, right) => {
                    return self.run(left, input, trail, &env, &mut |value, trail| {
                        self.run(right, value, trail, &env, next)
                    });
                }
                Op::If(test, then, otherwise) if env.is_single(test) => {
                    let Some(answer) = self.operand(test, &input, &env)? else { return Ok(()) };
                    if answer.is_true() { then } else { otherwise }
                }
                Op::Bind(Binding { source, patterns: None }, body) if env.is_single(source) => {
                    let Some(value) = self.operand(source, &input, &env)? else { return Ok(()) };
                    env = env.with_value(value);
                    body
                }
                Op::Comma(nodes) => {
                    let Some((last, others)) = nodes.split_last() else { return Ok(()) };
                    for other in others {
                        self.run(other, input.clone(), trail.clone(), &env, next)?;
                    }
                    last
                }
                Op::Parameter(index) => {
                    let filter;
                    (filter, env) = env.filter(*index).clone();
                    filter
                }
                Op::Call { function, frames_up, arguments } => {
                    env = env.for_call(*frames_up, arguments);
                    &self.functions[*function]
                }
                _ => return self.choose(node, input, trail, &env, next),
            };
            if !T::IS_KEPT && env.is_single(node) {
                return self.run(node, input, trail, &env, next);
            }
        }
    }

    /// The nodes whose results may be parts of the input, and so have a path.
    #[inline(never)]
    fn choose<T: Trail<'a>>(
        &self,
        node: &'a Node,
        input: Val<'a>,
        trail: T,
        env: &Env<'a>,
        next: Next<'_, 'a, T>,
    ) -> Done<'a> {
        match &node.op {
            Op::Identity => next(input, trail),
            Op::Field(of, name) => self.run(of, input, trail, env, &mut |of, trail| {
                index(&of, &name.as_str().into(), false, trail, next)
            }),
            Op::Index { of, key, is_optional } => self.each(key, input.clone(), env, &mut |key| {
                self.run(of, input.clone(), trail.clone(), env, &mut |of, trail| {
                    index(&of, &key, *is_optional, trail, next)
                })
            }),
            Op::Iterate { of, is_optional } => self.run(of, input, trail, env, &mut |of, trail| {
                iterate(of, *is_optional, &trail, next)
            }),
            Op::GetPath(keys) => self.each(keys, input.clone(), env, &mut |keys| {
                let keys = path::keys(keys)?;
                let (found, mut trail) = (path::get(input.clone(), &keys)?, trail.clone());
                if trail.leads_to(&input) {
                    trail =
                        keys.iter().fold(trail, |trail, key| trail.step(|| key.clone(), &found));
                }
                next(found, trail)
            }),
            Op::If(test, then, otherwise) => self.each(test, input.clone(), env, &mut |answer| {
                let branch = if answer.is_true() { then } else { otherwise };
                self.run(branch, input.clone(), trail.clone(), env, next)
            }),
            Op::Alternative(left, right) => {
                let mut is_found = false;
                self.run(left, input.clone(), trail.clone(), env, &mut |value, trail| {
                    is_found |= value.is_true();
                    if value.is_true() { next(value, trail) } else { Ok(()) }
                })?;
                if is_found { Ok(()) } else { self.run(right, input, trail, env, next) }
            }
            Op::Try(body, handler) => self.catch(body, handler, input, trail, env, next),
            Op::First(body) => {
                let mut first = None;
                self.labelled(|label| {
                    self.run(body, input, trail, env, &mut |value, trail| {
                        first = Some((value, trail));
                        Err(Stop::Break(label))
                    })
                })?;
                first.map_or(Ok(()), |(value, trail)| next(value, trail))
            }
            Op::Label(body) => self.labelled(|label| {
                self.run(body, input, trail, &env.clone().with_value(label.into()), next)
            }),
            Op::Bind(..) | Op::Reduce { .. } | Op::Foreach { .. } => {
                self.with_bindings(node, input, trail, env, next)
            }
            other => {
                let trail = trail.computed(!matches!(other, Op::Variable(_)));
                self.compute(node, input, env, &mut |value| next(value, trail.clone()))
            }
        }
    }

    fn catch<T: Trail<'a>>(
        &self,
        body: &'a Node,
        handler: &'a Node,
        input: Val<'a>,
        trail: T,
        env: &Env<'a>,
        next: Next<'_, 'a, T>,
    ) -> Done<'a> {
        // What goes wrong with a result, further down the pipeline, is not the body's error.
        let mut is_downstream = false;
        let outcome = self.run(body, input, trail.clone(), env, &mut |value, trail| {
            let outcome = next(value, trail);
            is_downstream = outcome.is_err();
            outcome
        });
        let error = match outcome {
            Err(Stop::Error(error)) if !is_downstream => error,
            // In jq, a break is an error of this shape.
            Err(Stop::Break(label)) if !is_downstream => Val::object([("__jq", label.into())]),
            other => return other,
        };
        self.run(handler, error, trail, env, next)
    }

    /// The nodes that make new values. With several results, the last operand varies slowest.
    #[inline(never)]
    fn compute(
        &self,
        node: &'a Node,
        input: Val<'a>,
        env: &Env<'a>,
        each: Each<'_, 'a>,
    ) -> Done<'a> {
        match &node.op {
            Op::Operator(operator, left, right) => {
                self.each(right, input.clone(), env, &mut |right| {
                    self.each(left, input.clone(), env, &mut |left| {
                        each(operator.apply(left, right.clone())?)
                    })
                })
            }
            Op::Native(function, nodes) => self
                .combine(nodes, &input, env, &mut |values| each(function(input.clone(), values)?)),
            Op::Template(nodes) => {
                self.combine(nodes, &input, env, &mut |parts| each(join(parts.iter())?))
            }
            Op::Object(fields) => self.fill(Shared::new(), fields, &input, env, each),
            Op::Range(from, upto) => self.each(from, input.clone(), env, &mut |from| {
                self.each(upto, input.clone(), env, &mut |upto| range(&from, &upto, each))
            }),
            Op::Path(of) => {
                let root = Path::root(&input);
                self.run(of, input, root, env, &mut |result, path| {
                    each(Val::Array(path.finish(&result)?))
                })
            }
            Op::Break(index) => {
                let label = env.value(*index).as_number().and_then(Number::to_index);
                Err(Stop::Break(label.expect("the compiler found a label here")))
            }
            Op::Constant(_)
            | Op::Variable(_)
            | Op::Array(_)
            | Op::Record(_)
            | Op::Update(_)
            | Op::Delete(_) => self.single(node, input, env)?.map_or(Ok(()), each),
            _ => unreachable!("generate and choose run the others"),
        }
    }

    /// Each combination of the nodes' results.
    fn combine(
        &self,
        nodes: &'a [Node],
        input: &Val<'a>,
        env: &Env<'a>,
        each: &mut dyn FnMut(&[Val<'a>]) -> Done<'a>,
    ) -> Done<'a> {
        let mut values: Array = nodes.iter().map(|_| Val::Null).collect();
        self.combine_rest(nodes, input, env, values.edit(), each)
    }

    fn combine_rest(
        &self,
        nodes: &'a [Node],
        input: &Val<'a>,
        env: &Env<'a>,
        values: &mut [Val<'a>],
        each: &mut dyn FnMut(&[Val<'a>]) -> Done<'a>,
    ) -> Done<'a> {
        let Some((last, others)) = nodes.split_last() else { return each(values) };
        self.each(last, input.clone(), env, &mut |value| {
            values[others.len()] = value;
            self.combine_rest(others, input, env, values, each)
        })
    }

    /// Each way to give an object the rest of its fields. Here the first varies slowest.
    fn fill(
        &self,
        object: Shared<Object<'a>>,
        fields: &'a [(Node, Node)],
        input: &Val<'a>,
        env: &Env<'a>,
        each: Each<'_, 'a>,
    ) -> Done<'a> {
        let Some(((name, value), rest)) = fields.split_first() else {
            return each(Val::Object(object));
        };
        self.each(name, input.clone(), env, &mut |name| {
            self.each(value, input.clone(), env, &mut |value| {
                let mut object = object.clone();
                object.edit().insert(name.to_name()?, value);
                self.fill(object, rest, input, env, each)
            })
        })
    }
}

pub fn index<'a, T: Trail<'a>>(
    of: &Val<'a>,
    key: &Val<'a>,
    is_optional: bool,
    trail: T,
    next: Next<'_, 'a, T>,
) -> Done<'a> {
    trail.check(of, Some(key))?;
    match path::index(of, key) {
        Ok(found) => {
            let trail = trail.step(|| key.clone(), &found);
            next(found, trail)
        }
        Err(Stop::Error(_)) if is_optional => Ok(()),
        Err(stop) => Err(stop),
    }
}

fn iterate<'a, T: Trail<'a>>(
    of: Val<'a>,
    is_optional: bool,
    trail: &T,
    next: Next<'_, 'a, T>,
) -> Done<'a> {
    trail.check(&of, None)?;
    match of.type_of() {
        Type::Object => of.into_object()?.iter().try_for_each(|(name, value)| {
            next(value.clone(), trail.clone().step(|| Text::clone(name).into(), value))
        }),
        other if other != Type::Array && is_optional => Ok(()),
        _ => of.into_items()?.iter().enumerate().try_for_each(|(index, item)| {
            next(item.clone(), trail.clone().step(|| index.into(), item))
        }),
    }
}

fn range<'a>(from: &Val<'a>, upto: &Val<'a>, each: Each<'_, 'a>) -> Done<'a> {
    let Some((mut number, upto)) = from.as_number().cloned().zip(upto.as_number()) else {
        fail!("Range bounds must be numeric");
    };
    while number.compare(upto).is_none_or(|order| order.is_lt()) {
        each(number.clone().into())?;
        number = number.add(&Number::Integer(1));
    }
    Ok(())
}
