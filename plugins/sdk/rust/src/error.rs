use std::fmt;

/// What a plugin's methods return.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Fails a record, or refuses a configuration. `?` makes one from any standard error.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    problems: Box<[(String, String)]>,
}

impl Error {
    /// An error with this message.
    #[cold]
    pub fn msg(message: impl fmt::Display) -> Self {
        Self::at("", message)
    }

    /// An error in the field with this dotted path. When it refuses a configuration, the host
    /// points at that field's line of the YAML.
    #[cold]
    pub fn at(path: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { problems: Box::new([(path.into(), message.to_string())]) }
    }

    /// Both errors, so that all mistakes in a configuration are reported at once.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self { problems: self.problems.into_iter().chain(other.problems).collect() }
    }

    /// The path, perhaps empty, and the message of each problem.
    pub fn problems(&self) -> impl Iterator<Item = (&str, &str)> {
        self.problems.iter().map(|(path, message)| (path.as_str(), message.as_str()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, (path, message)) in self.problems().enumerate() {
            if index > 0 {
                f.write_str("; ")?;
            }
            if !path.is_empty() {
                write!(f, "{path}: ")?;
            }
            f.write_str(message)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<E: std::error::Error> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        Self::msg(error)
    }
}

/// Returns an [`Error`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($format:tt)+) => {
        return ::core::result::Result::Err($crate::Error::msg(::core::format_args!($($format)+)))
    };
}
