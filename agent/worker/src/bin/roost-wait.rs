//! `roost-wait PROGRAM [ARGUMENT]...` waits until its input can be read, or for a quarter of an
//! hour, and then becomes the program.
//!
//! The startd's feed spends its life as this. Merely loading the C library would take a fifth of
//! the agent's memory, so on x86-64 it is three system calls, and `build.rs` links it with none.
#![cfg_attr(target_arch = "x86_64", no_main, allow(unsafe_code))]

const TIMEOUT_SECONDS: i64 = 900;

// The kernel leaves on the stack the count of arguments, the arguments, a null and the environment.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".globl _start",
    "_start:",
    // poll(&{ fd: 0, events: POLLIN }, 1, timeout)
    "mov dword ptr [rsp - 8], 0",
    "mov dword ptr [rsp - 4], {readable}",
    "lea rdi, [rsp - 8]",
    "mov esi, 1",
    "mov edx, {timeout}",
    "mov eax, {poll}",
    "syscall",
    // execve(argv[1], &argv[1], environment)
    "mov rax, [rsp]",
    "lea rdx, [rsp + 8 * rax + 16]",
    "lea rsi, [rsp + 16]",
    "mov rdi, [rsi]",
    "mov eax, {execve}",
    "syscall",
    // exit(127)
    "mov edi, 127",
    "mov eax, {exit}",
    "syscall",
    readable = const libc::POLLIN,
    timeout = const TIMEOUT_SECONDS * 1000,
    poll = const libc::SYS_poll,
    execve = const libc::SYS_execve,
    exit = const libc::SYS_exit,
);

#[cfg(not(target_arch = "x86_64"))]
fn main() -> std::process::ExitCode {
    use std::os::unix::process::CommandExt;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    let (input, timeout) = (std::io::stdin(), Timespec { tv_sec: TIMEOUT_SECONDS, tv_nsec: 0 });
    let _ = poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&timeout));
    let mut words = std::env::args_os().skip(1);
    let _ = std::process::Command::new(words.next().unwrap_or_default()).args(words).exec();
    127.into()
}
