//! The names that a term can see.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name<'t> {
    Variable(&'t str),
    Parameter(&'t str),
    Label(&'t str),
    /// A variable that the compiler adds.
    Hidden,
    /// The only kind with no frame in the environment.
    Function {
        name: &'t str,
        arity: usize,
        index: usize,
    },
}

/// The innermost name comes last.
#[derive(Default)]
pub struct Scope<'t>(Vec<Name<'t>>);

impl<'t> Scope<'t> {
    /// Returns what `leave` takes.
    pub fn enter(&mut self, names: impl IntoIterator<Item = Name<'t>>) -> usize {
        let outer = self.0.len();
        self.0.extend(names);
        outer
    }

    pub fn leave(&mut self, outer: usize) {
        self.0.truncate(outer);
    }

    /// The names from the innermost, each with the number of frames inside it.
    pub fn names(&self) -> impl Iterator<Item = (usize, Name<'t>)> {
        self.0.iter().rev().scan(0, |frames, &name| {
            let inside = *frames;
            *frames += usize::from(!matches!(name, Name::Function { .. }));
            Some((inside, name))
        })
    }

    pub fn frame(&self, wanted: Name) -> Option<usize> {
        self.names().find(|(_, name)| *name == wanted).map(|(frames, _)| frames)
    }

    pub fn frames(&self) -> usize {
        self.0.iter().filter(|name| !matches!(name, Name::Function { .. })).count()
    }

    /// Whether any parameter lies at least this many frames out.
    pub fn has_parameter_beyond(&self, frames_up: usize) -> bool {
        self.names().any(|(frames, name)| frames >= frames_up && matches!(name, Name::Parameter(_)))
    }
}
