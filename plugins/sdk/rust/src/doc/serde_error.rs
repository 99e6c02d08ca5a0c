use std::fmt;

use super::Malformed;

/// An error from serde, which gathers the path of its field as it unwinds.
#[derive(Debug)]
pub struct SerdeError(Box<(String, String)>);

impl SerdeError {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new((String::new(), message.to_string())))
    }

    #[cold]
    pub fn within(mut self, field: impl fmt::Display) -> Self {
        let (path, _) = &mut *self.0;
        let field = field.to_string().replace('.', "\\.");
        *path = if path.is_empty() { field } else { format!("{field}.{path}") };
        self
    }

    pub fn into_error(self) -> crate::Error {
        let (path, message) = *self.0;
        crate::Error::at(path, message)
    }
}

impl fmt::Display for SerdeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for SerdeError {}

impl From<Malformed> for SerdeError {
    fn from(error: Malformed) -> Self {
        Self::new(error)
    }
}

impl serde::de::Error for SerdeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::ser::Error for SerdeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}
