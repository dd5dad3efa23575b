//! Links `roost-wait` so that the kernel starts it with no loader and no C library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        println!("cargo::rustc-link-arg-bin=roost-wait=-nostartfiles");
        println!("cargo::rustc-link-arg-bin=roost-wait=-Wl,--no-dynamic-linker");
    }
}
