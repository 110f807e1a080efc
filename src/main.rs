fn main() -> std::process::ExitCode {
    hashdeck::cli::main()
}
