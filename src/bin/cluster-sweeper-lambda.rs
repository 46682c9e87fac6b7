use std::process::ExitCode;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = cluster_sweeper::function::run().await else { return ExitCode::SUCCESS };
    eprintln!("{}", serde_json::json!({ "level": "ERROR", "message": error.to_string() }));
    ExitCode::FAILURE
}
