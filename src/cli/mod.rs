//! The `cluster-sweeper` command.

mod args;
mod clean;
mod console;
mod demo;
mod dlq;
mod exit;
mod explain;
mod keep;
mod orphans;
mod plan;
mod render;
mod send;
mod session;

use std::ffi::OsString;
use std::net::SocketAddr;

use clap::{CommandFactory, Parser};
use tokio_util::sync::CancellationToken;

use crate::report::Report;
use crate::request::Request;
use crate::sandbox::{self, Account, Sandbox};
use args::{Cli, Command, Format};
pub use console::Console;
use console::Terminal;
pub use exit::Exit;
use exit::Failure;
use session::Session;

/// The whole program.
pub fn main() -> Exit {
    let cli = Cli::parse();
    let simulated =
        matches!(cli.command, Command::Demo) || cli.global.sandbox && !matches!(cli.command, Command::Sandbox { .. });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(simulated).build();
    let terminal = Terminal::default();
    let exit = match runtime {
        Ok(runtime) => runtime.block_on(async {
            let sandbox = simulated.then(Sandbox::paused).inspect(|sandbox| sandbox.with(Account::add_demo));
            run_parsed(cli, &terminal, sandbox).await
        }),
        Err(error) => Failure::new(format!("cannot start: {error}")).report(&terminal),
    };
    terminal
        .output_error()
        .map_or(exit, |error| Failure::new(format!("cannot write the output: {error}")).report(&terminal))
}

/// Runs a command line against the given sandbox, for tests.
pub async fn run(
    args: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    console: &dyn Console,
    sandbox: &Sandbox,
) -> Exit {
    match Cli::try_parse_from(args) {
        Ok(cli) => run_parsed(cli, console, Some(sandbox.clone())).await,
        Err(error) => {
            console.note(&error.to_string());
            Exit::Misuse
        }
    }
}

async fn run_parsed(cli: Cli, console: &dyn Console, sandbox: Option<Sandbox>) -> Exit {
    dispatch(cli, console, sandbox).await.unwrap_or_else(|failure| failure.report(console))
}

async fn dispatch(
    Cli { command, global }: Cli,
    console: &dyn Console,
    sandbox: Option<Sandbox>,
) -> Result<Exit, Failure> {
    if global.region.len() > 1 && !matches!(command, Command::Orphans(_)) {
        return Err(Failure::misuse("only orphans takes more than one --region"));
    }
    let open = async |region: Option<&str>| Session::open(&global, region, console, sandbox.clone()).await;
    match command {
        Command::Plan(args) => {
            let targets = keep::targets(&args, console)?;
            plan::run(&open(None).await?, targets, &args.selection).await
        }
        Command::Clean(args) => {
            console::require_a_way_to_confirm(console, args.yes)?;
            let targets = keep::targets(&args.plan, console)?;
            clean::run(&open(None).await?, targets, &args).await
        }
        Command::Send(args) => {
            let keep = keep::list(&args.selection, console)?;
            send::run(&open(args.queues.region()).await?, &args, keep).await
        }
        Command::Orphans(args) => orphans::run(&open(None).await?, &global.region, &args).await,
        Command::Explain { id } => explain::run(&open(None).await?, &id).await,
        Command::Dlq(command) => dlq::run(&open(command.queues().region()).await?, &command).await,
        Command::Demo => Ok(demo::run(console, &sandbox.expect("the demo is always simulated"), global.json).await),
        Command::Sandbox { listen } => serve_sandbox(listen, console).await,
        Command::Schema { of } => {
            console.print(&render::json(&match of {
                Format::Request => schemars::schema_for!(Request),
                Format::Report => schemars::schema_for!(Report),
            }));
            Ok(Exit::Clean)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cluster-sweeper", &mut script);
            console.print(&String::from_utf8_lossy(&script));
            Ok(Exit::Clean)
        }
    }
}

async fn serve_sandbox(address: SocketAddr, console: &dyn Console) -> Result<Exit, Failure> {
    let cannot = |error| Failure::new(format!("cannot listen on {address}: {error}")).hint("choose another --listen");
    let listener = tokio::net::TcpListener::bind(address).await.map_err(cannot)?;
    let sandbox = Sandbox::live();
    sandbox.with(Account::add_demo);
    let stop: CancellationToken = console.interruption();
    let (account, region, address) = (sandbox::ACCOUNT, sandbox::REGION, listener.local_addr().map_err(cannot)?);
    console.note(&format!(
        "Serving the simulated account {account} ({region}) at http://{address}. Any credentials will do."
    ));
    stop.run_until_cancelled(sandbox.serve(listener)).await.transpose().map_err(cannot)?;
    Ok(Exit::Clean)
}
