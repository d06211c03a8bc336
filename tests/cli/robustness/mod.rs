//! Nothing that befalls a run, and no input, gives a wrong verdict or does damage.

mod cleaning;
mod limits;
#[cfg(target_os = "linux")]
mod mishaps;
mod mistakes;
mod scale;
