//! Keeps glibc from holding on to the memory of a burst of work, such as many attempts' starts.
#![allow(unsafe_code)]

/// Has all threads use one heap. It must be called before there are any.
pub fn share() {
    // SAFETY: it only sets a number that the allocator reads.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Gives the heap's free pages back to the kernel.
pub fn trim() {
    // SAFETY: it takes the allocator's own lock, and touches no memory that is in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
