//! The machine that a binary is for.

use object::Object;

/// What a file says of the machine that it runs on and the compiler that wrote it.
pub(crate) struct Platform {
    pub architecture: object::Architecture,
    /// The likeliest target triple: a file does not record the real one.
    pub target: String,
    pub word_bytes: u8,
    /// Whether an ARM file is for a Cortex-M, which has only Thumb.
    pub is_thumb: bool,
    /// Whether an ARM file can mix A32 with Thumb.
    pub has_a32: bool,
    /// Whether an Xtensa file uses register windows.
    pub is_windowed: bool,
    pub is_big_endian: bool,
    /// Whether an ARM file says that it was built for a floating-point unit.
    pub has_fpu: bool,
    /// Whether functions keep to the calling convention of Windows.
    pub is_windows: bool,
    pub rustc: Option<String>,
}

impl Platform {
    pub(super) fn new(file: &object::File<'_>, target: String) -> Self {
        let architecture = file.architecture();
        let is_64 = file.is_64() || architecture == object::Architecture::X86_64;
        let word_bytes = if is_64 { 8 } else { 4 };
        Self {
            architecture,
            target,
            word_bytes,
            is_thumb: false,
            has_a32: false,
            is_windowed: false,
            is_big_endian: !file.is_little_endian(),
            has_fpu: false,
            is_windows: false,
            rustc: None,
        }
    }
}
