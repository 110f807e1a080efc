//! How an algorithm runs on a card, as data: which kernels, in which order, on which constants.

use crate::algo::Work;

/// The facts about a card that choose between kernels.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Compute capability as `10 * major + minor`: 90 for an H100.
    pub capability: u32,
    /// The most shared memory that one block may use.
    pub shared_bytes: u32,
}

impl Limits {
    /// Pascal has no multiplier pipe to take work off the ALU.
    pub(super) fn is_pascal(self) -> bool {
        self.capability < 70
    }
}

/// One file of `assets/ptx/`. A card compiles it once, whichever algorithms share it.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    pub name: &'static str,
    pub ptx: &'static str,
}

/// The module generated from `kernels/NAME.cu`.
macro_rules! module {
    ($name:literal) => {
        $crate::device::kernels::Module {
            name: $name,
            ptx: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/ptx/", $name, ".ptx")),
        }
    };
}
pub(super) use module;

/// One kernel of a launch. Its grid is as many blocks as the card holds at once, and the kernel
/// strides over the range.
#[derive(Clone, Debug)]
pub struct Step {
    pub module: Module,
    /// Unique across all modules.
    pub entry: &'static str,
    pub threads: u32,
    /// Dynamic shared memory a block.
    pub shared_bytes: u32,
}

/// Everything that the one launch loop needs to know about an algorithm.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Run in order on one stream, all with the same argument.
    pub steps: Vec<Step>,
    /// Card memory that the steps pass between them.
    pub scratch_per_nonce: usize,
    /// More of it, behind that, for each thread of the last step.
    pub scratch_per_thread: usize,
    /// The `Job` of the kernels' argument: midstates and whatever else a header fixes.
    pub job: fn(&Work) -> Vec<u32>,
    /// Constants too large for the argument. Uploaded once, and again when `Work::table` changes.
    pub table: Option<fn(&Work) -> Vec<u8>>,
}

impl Plan {
    /// One kernel that needs nothing but its job.
    pub(super) fn single(module: Module, entry: &'static str, threads: u32, job: fn(&Work) -> Vec<u32>) -> Self {
        let steps = vec![Step { module, entry, threads, shared_bytes: 0 }];
        Self { steps, scratch_per_nonce: 0, scratch_per_thread: 0, job, table: None }
    }
}
