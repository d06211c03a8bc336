//! How long work tells a front what it is doing.

pub(crate) trait Progress: Sync {
    /// A step, as cargo shows one: a verb and what it applies to.
    fn status(&self, verb: &str, subject: &str);
    fn note(&self, text: &str);
    /// Whether cargo should keep its own progress to itself.
    fn is_quiet(&self) -> bool;
    /// The value for cargo's `--color`, if the user chose one.
    fn color(&self) -> Option<&'static str> {
        None
    }
}
