//! The command line.

pub fn main() -> std::process::ExitCode {
    crate::process::end_on_panic();
    unimplemented!()
}
