//! Measures the stack that a closure really uses, by painting a fresh one and seeing what is left.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ops::Range;

use corosensei::stack::DefaultStack;

const PAINTED_BYTES: usize = 16 << 20;
/// Room on the fresh stack for the frames of this module's own functions.
const SPARE_BYTES: usize = 256 << 10;
/// Keeps the closure's frames apart from those that later look for the paint.
const GAP_BYTES: usize = 4096;
const PAINT: u64 = 0xA5C3_5A3C_E187_1E78;
const RETURN_ADDRESS_BYTES: usize =
    if cfg!(any(target_arch = "x86", target_arch = "x86_64")) { size_of::<usize>() } else { 0 };

/// Runs a closure on a fresh stack of 16 MiB, and returns the most bytes of it that were in use.
///
/// The figure is that of one run, in the profile of the test, and includes the closure's own frame.
/// Memory that is reserved and never written does not count.
///
/// ```
/// let used = frame_diff::measure_stack(|| std::hint::black_box(&mut [1u8; 10_000]).len());
/// assert!((10_000..30_000).contains(&used));
/// ```
pub fn measure_stack<T>(work: impl FnOnce() -> T) -> usize {
    let stack = match DefaultStack::new(PAINTED_BYTES + SPARE_BYTES) {
        Ok(stack) => stack,
        Err(error) => panic!("cannot make a stack to measure on: {error}"),
    };
    corosensei::on_stack(stack, || {
        let painted = paint();
        let (top, _result) = run_below_gap(work);
        // SAFETY: the range lies in this thread's stack, which stays mapped until `on_stack` returns, and
        // every word of it was written. No frame that is in use reaches below the gap.
        let is_painted = |address: usize| unsafe { std::ptr::with_exposed_provenance::<u64>(address).read_volatile() } == PAINT;
        let lowest = (painted.start..top.min(painted.end))
            .step_by(size_of::<u64>())
            .find(|&address| !is_painted(address));
        lowest.map_or(0, |lowest| (top - lowest).saturating_sub(RETURN_ADDRESS_BYTES))
    })
}

/// Fills the stack with `PAINT`, and returns the addresses. It does so through a local array, which makes the system
/// commit the pages, as Windows needs.
#[inline(never)]
fn paint() -> Range<usize> {
    let mut words = [const { MaybeUninit::<u64>::uninit() }; PAINTED_BYTES / size_of::<u64>()];
    words.fill(MaybeUninit::new(PAINT));
    let range = black_box(&mut words).as_mut_ptr_range();
    range.start.expose_provenance()..range.end.expose_provenance()
}

/// Returns the stack pointer at the call of `work`, and its result: dropping that here would use the measured stack.
#[inline(never)]
fn run_below_gap<T>(work: impl FnOnce() -> T) -> (usize, T) {
    let mut gap = MaybeUninit::<[u8; GAP_BYTES]>::uninit();
    black_box(&mut gap);
    (stack_pointer(), black_box(run(work)))
}

/// The stack pointer of the caller. A library's function for this would have a frame of its own unless it is
/// optimised.
#[inline(always)]
fn stack_pointer() -> usize {
    let address;
    macro_rules! read {
        ($($architecture:literal)|+ => $instruction:literal) => {
            // SAFETY: the instruction only copies a register.
            #[cfg(any($(target_arch = $architecture),+))]
            unsafe { std::arch::asm!($instruction, out(reg) address, options(nomem, preserves_flags)) };
        };
    }
    read!("x86_64" => "mov {}, rsp");
    read!("x86" => "mov {}, esp");
    read!("aarch64" | "arm" => "mov {}, sp");
    read!("riscv64" | "riscv32" => "mv {}, sp");
    read!("loongarch64" => "move {}, $sp");
    read!("powerpc64" => "mr {}, 1");
    address
}

#[inline(never)]
fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}
