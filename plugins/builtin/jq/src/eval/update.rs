//! Runs assignments and `del`.

use super::Machine;
use super::environment::Env;
use super::node::{Node, Update};
use super::trail::Path;
use crate::stop::Outcome;
use crate::value::{Array, Val, path};

impl<'a> Machine<'a> {
    pub fn update(
        &self,
        update: &'a Update,
        mut value: Val<'a>,
        env: &Env<'a>,
    ) -> Outcome<'a, Val<'a>> {
        let mut doomed = Array::new();
        if let Some(keys) = &update.constant_path {
            value = self.update_at(update, keys, value, env, &mut doomed)?;
        } else {
            let (paths, search) = self.paths(&update.paths, &value, env);
            for keys in paths.iter() {
                value =
                    self.update_at(update, &keys.clone().into_items()?, value, env, &mut doomed)?;
            }
            search?;
        }
        if doomed.is_empty() { Ok(value) } else { path::delete(value, doomed) }
    }

    pub fn delete(&self, places: &'a Node, value: Val<'a>, env: &Env<'a>) -> Outcome<'a, Val<'a>> {
        let (paths, search) = self.paths(places, &value, env);
        search.and_then(|()| path::delete(value, paths))
    }

    /// All paths up to the first error. The search holds on to the value, so a change before it
    /// has ended would copy that.
    fn paths(
        &self,
        places: &'a Node,
        value: &Val<'a>,
        env: &Env<'a>,
    ) -> (Array<'a>, Outcome<'a, ()>) {
        let mut paths = Array::new();
        let search = self.run(places, value.clone(), Path::root(value), env, &mut |found, path| {
            paths.edit().push(Val::Array(path.finish(&found)?));
            Ok(())
        });
        (paths, search)
    }

    /// Changes one part. If the change has no result, it adds the path to `doomed` instead.
    fn update_at(
        &self,
        update: &'a Update,
        keys: &[Val<'a>],
        value: Val<'a>,
        env: &Env<'a>,
        doomed: &mut Array<'a>,
    ) -> Outcome<'a, Val<'a>> {
        let change = |old| self.first(&update.change, old, env);
        if !update.may_delete {
            return path::modify(value, keys, &mut |old| change(old).map(Val::from));
        }
        match change(path::get(value.clone(), keys)?)? {
            Some(new) => path::modify(value, keys, &mut |_| Ok(new.clone())),
            None => {
                doomed.edit().push(keys.iter().cloned().collect());
                Ok(value)
            }
        }
    }
}
