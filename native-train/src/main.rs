//! The `mage` command. Its code is in the library's `cli` module, which the Python wheel also runs.

use std::process::ExitCode;

// The system allocator hands large tensors back to the kernel, and training pays in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    native_train::internal::run_command(std::env::args_os()).into()
}
