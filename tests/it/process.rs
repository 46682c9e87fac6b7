//! The real binaries, as processes, against servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use cluster_sweeper::sandbox::{Account, DEAD_LETTERS, REGION, REQUESTS, Sandbox, Stack, Type, queue_url};
use serde_json::Value;

use crate::support::*;

/// With no way to reach anything but loopback, and away from the user's own journal.
pub fn isolated(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    command.env("AWS_CONFIG_FILE", "/dev/null").env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null").stdin(Stdio::null());
    command.env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

pub fn cli(arguments: &str) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_cluster-sweeper"));
    command.args(shlex::split(arguments).unwrap());
    command
}

/// Serves an account over HTTP, and returns the variables that lead to it.
pub fn serve(fill: impl FnOnce(&mut Account)) -> (Sandbox, [(&'static str, String); 4]) {
    let (sandbox, listener) = (Sandbox::live(), TcpListener::bind("127.0.0.1:0").unwrap());
    sandbox.with(fill);
    let (url, served) = (format!("http://{}", listener.local_addr().unwrap()), sandbox.clone());
    listener.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::spawn(move || runtime.block_on(async { served.serve(listener.try_into().unwrap()).await }));
    let variables = [
        ("AWS_ENDPOINT_URL", &*url),
        ("AWS_REGION", REGION),
        ("AWS_ACCESS_KEY_ID", "x"),
        ("AWS_SECRET_ACCESS_KEY", "x"),
    ];
    (sandbox, variables.map(|(name, value)| (name, value.to_owned())))
}

pub struct KilledOnDrop(pub Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

/// The function in delete mode, set to take its events from `runtime_api`.
pub fn function(runtime_api: &TcpListener) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_cluster-sweeper-lambda"));
    command.envs([
        ("SWEEPER_MODE", "delete"),
        ("SWEEPER_API_BUDGET_PERCENT", "100000"),
        ("SWEEPER_QUEUE_URL", &queue_url(REQUESTS)),
        ("SWEEPER_DEAD_LETTER_QUEUE_URL", &queue_url(DEAD_LETTERS)),
        ("AWS_LAMBDA_RUNTIME_API", &runtime_api.local_addr().unwrap().to_string()),
        ("AWS_LAMBDA_FUNCTION_NAME", "f"),
        ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
        ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
        // As `sam local invoke` passes a variable that is not set.
        ("AWS_ENDPOINT_URL_EC2", ""),
    ]);
    command
}

/// Plays Lambda's Runtime API for one invocation, whose request id is 1, and returns the answer.
pub fn invoke(runtime_api: &TcpListener, event: &Value) -> Value {
    let exchange = |response: &str| {
        let mut stream = BufReader::new(runtime_api.accept().unwrap().0);
        let head: Vec<String> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
        let mut body = vec![0; length];
        stream.read_exact(&mut body).unwrap();
        let headers = "connection: close\r\nlambda-runtime-aws-request-id: 1\r\nlambda-runtime-deadline-ms: 600000";
        write!(
            stream.get_mut(),
            "HTTP/1.1 200 OK\r\n{headers}\r\ncontent-length: {}\r\n\r\n{response}",
            response.len()
        )
        .unwrap();
        body
    };
    exchange(&event.to_string());
    serde_json::from_slice(&exchange("")).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn the_function_stays_under_100_mb_with_6000_load_balancers_and_6000_target_groups() {
    let (sandbox, variables) = serve(|account| {
        account.add_cluster("c", VPC);
        account.add_neighbours(6000, VPC);
        (0..3000).for_each(|_| _ = account.add(new(Type::TargetGroup).of_service("other")));
    });
    sandbox.world().rate_limited = false;
    let runtime_api = TcpListener::bind("127.0.0.1:0").unwrap();
    let function = KilledOnDrop(function(&runtime_api).envs(variables).stdout(Stdio::null()).spawn().unwrap());
    let message = sandbox.world().send(REQUESTS, &request(Value::Null).to_string()).clone();
    assert_eq!(invoke(&runtime_api, &Stack::event(&[message])).to_string(), r#"{"batchItemFailures":[]}"#);
    assert_eq!(sandbox.with(|account| account.removed().len()), 9);
    let status = std::fs::read_to_string(format!("/proc/{}/status", function.0.id())).unwrap();
    let peak_kb: u64 = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    println!("peak memory: {peak_kb} kB");
    assert!(peak_kb * 1024 < 100_000_000);
}

#[test]
fn a_bad_setting_stops_start_up_and_names_the_variable() {
    let output = isolated(env!("CARGO_BIN_EXE_cluster-sweeper-lambda")).env("SWEEPER_MODE", "delet").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("SWEEPER_MODE"));
}

#[test]
fn a_missing_region_or_missing_credentials_give_one_line_and_a_hint() {
    for (arguments, cause) in [
        ("plan c", "no AWS region"),
        ("plan c --region eu-west-1", "no credentials"),
        ("plan c --region eu-west-1 --profile absent", "no credentials"),
    ] {
        let output = cli(arguments).env("AWS_REGION", "").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let lines: Vec<&str> = stderr.lines().collect();
        assert!(matches!(lines[..], [error, hint] if error.contains(cause) && hint.starts_with("hint: ")), "{stderr}");
        assert!(!stderr.contains("Attempted:"), "{stderr}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn colour_is_for_terminals_and_a_closed_pipe_is_no_panic() {
    let coloured = |variables: &[(&str, &str)]| {
        cli("plan shop-staging --sandbox").envs(variables.to_vec()).output().unwrap().stdout.contains(&0x1b)
    };
    assert!(
        !coloured(&[])
            && coloured(&[("CLICOLOR_FORCE", "1")])
            && !coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
    );
    for (arguments, code) in [("plan shop-staging --sandbox", 3), ("completions zsh", 0)] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(cli(arguments).stdout(closed).output().unwrap().status.code(), Some(code));
    }
    assert!(String::from_utf8(cli("completions bash").output().unwrap().stdout).unwrap().contains("--keep-state"));
}

#[test]
fn a_state_comes_from_standard_input_and_one_over_the_limit_is_not_read() {
    let state = std::fs::File::open("tests/it/states/empty-state.json").unwrap();
    let output = cli("plan shop-staging --sandbox --keep-state -").stdin(state).output().unwrap();
    assert!(
        output.status.code() == Some(3)
            && String::from_utf8_lossy(&output.stderr).contains("is empty, so it keeps nothing")
    );
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len((1 << 30) + 1).unwrap();
    let output = cli("plan shop-staging --sandbox --keep-state").arg(sparse.path()).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("limit of 1 GiB"));
}

#[test]
#[cfg(unix)]
fn a_signal_ends_a_wait_cleanly() {
    for (arguments, signal, removed) in [("clean search-dev --yes", "INT", 5), ("send search-dev --wait", "TERM", 0)] {
        let (sandbox, variables) = serve(Account::add_demo);
        let mut child =
            KilledOnDrop(cli(arguments).envs(variables).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        BufReader::new(child.0.stderr.take().unwrap())
            .lines()
            .find(|line| line.as_ref().unwrap().contains("waiting"))
            .unwrap()
            .unwrap();
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.0.id())]).status().unwrap();
        assert_eq!(child.0.wait().unwrap().code(), Some(130));
        assert_eq!((sandbox.with(|account| account.removed().len()), sandbox.world().queues.len()), (removed, 4));
    }
}

#[test]
#[cfg(unix)]
fn a_signal_ends_a_command_whose_reader_has_stopped_reading() {
    let (_, variables) = serve(|account| (0..2000).for_each(|_| _ = account.add(new(Type::Group).of_ingress("c"))));
    for signal in ["INT", "TERM"] {
        let mut child = KilledOnDrop(
            cli("plan c").envs(variables.clone()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(),
        );
        // The plan is written at once, and is several times what a pipe holds.
        child.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.0.id())]).status().unwrap();
        assert_eq!(child.0.wait().unwrap().code(), Some(130));
    }
}
