//! Runs what binds variables: `as`, `reduce` and `foreach`.

use std::mem::take;

use super::Machine;
use super::environment::Env;
use super::generate::{Done, Next, index};
use super::node::{Binding, Node, Op, Pattern};
use super::trail::Trail;
use crate::stop::Stop;
use crate::value::{Array, Val};

/// What runs with the variables bound.
type Body<'b, 'a, T> = &'b mut dyn FnMut(Env<'a>, T) -> Done<'a>;

impl<'a> Machine<'a> {
    #[inline(never)]
    pub fn with_bindings<T: Trail<'a>>(
        &self,
        node: &'a Node,
        input: Val<'a>,
        trail: T,
        env: &Env<'a>,
        next: Next<'_, 'a, T>,
    ) -> Done<'a> {
        match &node.op {
            Op::Bind(binding, body) => {
                self.each(&binding.source, input.clone(), env, &mut |value| {
                    self.bind(binding, value, trail.clone(), env, &mut |env, trail| {
                        self.run(body, input.clone(), trail, &env, next)
                    })
                })
            }
            Op::Reduce { each, start, update } => {
                self.run(start, input.clone(), trail, env, &mut |mut state, trail| {
                    self.bind_each(each, &input, trail.clone(), env, &mut |env, trail| {
                        self.run(update, take(&mut state), trail, &env, &mut |updated, _| {
                            state = updated;
                            Ok(())
                        })
                    })?;
                    next(state, trail)
                })
            }
            Op::Foreach { each, start, update, extract } => {
                self.run(start, input.clone(), trail, env, &mut |mut state, trail| {
                    self.bind_each(each, &input, trail, env, &mut |env, trail| {
                        self.run(update, take(&mut state), trail, &env, &mut |updated, trail| {
                            state = updated.clone();
                            self.run(extract, updated, trail, &env, next)
                        })
                    })
                })
            }
            _ => unreachable!("only these bind"),
        }
    }

    fn bind_each<T: Trail<'a>>(
        &self,
        binding: &'a Binding,
        input: &Val<'a>,
        trail: T,
        env: &Env<'a>,
        body: Body<'_, 'a, T>,
    ) -> Done<'a> {
        self.run(&binding.source, input.clone(), trail, env, &mut |value, trail| {
            self.bind(binding, value, trail, env, body)
        })
    }

    /// Tries each pattern in turn, until the body runs with no error.
    fn bind<T: Trail<'a>>(
        &self,
        binding: &'a Binding,
        value: Val<'a>,
        trail: T,
        env: &Env<'a>,
        body: Body<'_, 'a, T>,
    ) -> Done<'a> {
        let Some(patterns) = &binding.patterns else {
            return body(env.clone().with_value(value), trail);
        };
        let mut outcome = Ok(());
        for pattern in patterns {
            let mut slots = Array::from_iter([value.clone()]);
            outcome = self.take_apart(pattern, slots.edit(), trail.clone(), env, body);
            if !matches!(outcome, Err(Stop::Error(_))) {
                break;
            }
        }
        outcome
    }

    /// Takes the step that fills the next slot, and those after it.
    fn take_apart<T: Trail<'a>>(
        &self,
        pattern: &'a Pattern,
        slots: &mut Vec<Val<'a>>,
        trail: T,
        env: &Env<'a>,
        body: Body<'_, 'a, T>,
    ) -> Done<'a> {
        let filled = slots.len();
        let Some((slot, key)) = pattern.steps.get(filled - 1) else {
            let values =
                pattern.variables.iter().map(|slot| slot.map(|slot| slots[slot].clone()).into());
            return body(values.fold(env.clone(), Env::with_value), trail);
        };
        let whole = slots[*slot].clone();
        self.each(key, whole.clone(), env, &mut |key| {
            index(&whole, &key, false, trail.clone(), &mut |part, trail| {
                slots.truncate(filled);
                slots.push(part);
                self.take_apart(pattern, slots, trail, env, body)
            })
        })
    }
}
