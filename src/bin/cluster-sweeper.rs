fn main() -> std::process::ExitCode {
    cluster_sweeper::cli::main().code().into()
}
