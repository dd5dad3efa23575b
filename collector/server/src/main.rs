//! The `roost-collector` program.

fn main() -> std::process::ExitCode {
    roost_program::exit_code("roost-collector", roost_server::main())
}
