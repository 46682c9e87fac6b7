//! `teardown`: in simulated time with a stand-in for the command, and as a process with a real one.

use std::time::Duration;

use cluster_sweeper::sandbox::{Fault, Resource, Sandbox, Type};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use tokio::time::sleep;

use crate::by_id::add_guarddutys_parts;
use crate::process::{cli, serve};
use crate::support::*;

const TEARDOWN: &str = "teardown c --yes -- destroy";

fn with_a_live_cluster() -> Rig {
    let rig = Rig::new();
    rig.add(new(Type::Eks).named("c").in_state("ACTIVE"));
    rig
}

/// Deletes the cluster after a minute, and then retries for so many minutes until `held` has gone.
fn destroy(rig: &Rig, held: &str, minutes: u32) -> LocalBoxFuture<'static, u8> {
    let (sandbox, held) = (Sandbox::clone(rig), held.to_owned());
    async move {
        sleep(Duration::from_mins(1)).await;
        sandbox.with(|account| _ = account.delete("cluster/c"));
        for _ in 0..minutes {
            sleep(Duration::from_mins(1)).await;
            if sandbox.with(|account| account.get(&held).is_none()) {
                return 0;
            }
        }
        1
    }
    .boxed_local()
}

fn running<const N: usize>(commands: [LocalBoxFuture<'static, u8>; N]) -> Screen {
    let screen = Screen::default();
    screen.commands.replace(commands.into());
    screen
}

fn ending_with(code: u8) -> LocalBoxFuture<'static, u8> {
    std::future::ready(code).boxed_local()
}

#[tokio::test(start_paused = true)]
async fn it_sweeps_while_the_command_retries_and_says_nothing_until_that_has_ended() {
    let rig = with_a_live_cluster();
    let node = rig.add(node_without_ekss_tag("c"));
    let guarddutys = add_guarddutys_parts(&rig);
    rig.with(|account| account.add_cluster("c", OTHER_VPC));
    let transcript = running([destroy(&rig, &rig.c.classic_group, 4)]).transcript(&rig, TEARDOWN).await;
    assert_has(
        &transcript,
        &["exit code 0", "[the command starts]\n[the command ends]", &format!("instance {node}, if it outlives")],
    );
    assert_eq!(rig.removed(), rig.leaks(&[], &[&node, &"cluster/c".into()]), "{guarddutys:?} may be meant to stay");
}

#[tokio::test(start_paused = true)]
async fn guarddutys_parts_go_once_the_command_seems_stuck_or_has_failed() {
    for (minutes, runs_left) in [(20, 1), (2, 0)] {
        let rig = with_a_live_cluster();
        let [_, group] = add_guarddutys_parts(&rig);
        let screen = running([destroy(&rig, &group, minutes), ending_with(0)]);
        assert_eq!((screen.run(&rig, TEARDOWN).await, screen.commands.borrow().len()), (0, runs_left));
        assert!(rig.removed().contains(&group));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_command_runs_again_only_once_and_only_if_something_was_removed() {
    let rig = with_a_live_cluster();
    assert_eq!(running([destroy(&rig, &rig.c.node_group, 0), ending_with(7)]).run(&rig, TEARDOWN).await, 7);
    assert_eq!(running([ending_with(9)]).run(&rig, &format!("teardown c --vpc {VPC} --yes -- destroy")).await, 9);
}

#[tokio::test(start_paused = true)]
async fn the_command_is_not_run_again_once_a_new_cluster_has_the_name() {
    for vpc in [VPC, OTHER_VPC] {
        let rig = with_a_live_cluster();
        let screen = running([destroy(&rig, &rig.c.node_group, 10)]);
        let succeed = async {
            sleep(Duration::from_mins(8)).await;
            rig.add(Resource::new(Type::Eks, vpc).named("c").in_state("ACTIVE"));
        };
        let (transcript, ()) = tokio::join!(screen.transcript(&rig, TEARDOWN), succeed);
        assert_has(&transcript, &["exit code 1", "is not run again"]);
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_is_asked_to_agree_to_a_plan_whose_reads_failed() {
    for read in ["ec2:DescribeSecurityGroups", "elb:DescribeTags", "elb:DescribeInstanceHealth"] {
        let rig = with_a_live_cluster();
        rig.world().fail(read, Fault::Error("InternalError"), usize::MAX);
        assert_eq!(Screen::default().run(&rig, TEARDOWN).await, 1, "{read}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_lives_on_is_not_swept_and_one_that_is_being_deleted_is_waited_for() {
    let rig = with_a_live_cluster();
    for (commands_code, code) in [(0, 5), (3, 3)] {
        assert_eq!(running([ending_with(commands_code)]).run(&rig, TEARDOWN).await, code);
    }
    assert!(rig.removed().is_empty());

    rig.with(|account| account.edit("cluster/c").state = "DELETING".into());
    let screen = running([ending_with(0)]);
    let (code, _) = tokio::join!(screen.run(&rig, TEARDOWN), destroy(&rig, "", 0));
    assert_eq!((code, rig.removed()), (0, rig.leaks(&[], &[&"cluster/c".into()])));
}

#[tokio::test(start_paused = true)]
async fn after_a_signal_it_waits_for_the_command_and_neither_sweeps_nor_runs_it_again() {
    let rig = with_a_live_cluster();
    let screen = running([destroy(&rig, &rig.c.classic, 3)]);
    let interrupt = async {
        sleep(Duration::from_secs(30)).await;
        screen.interrupt.cancel();
    };
    let (transcript, ()) = tokio::join!(screen.transcript(&rig, TEARDOWN), interrupt);
    assert_has(&transcript, &["exit code 130", "[the command ends]"]);
    assert!(!rig.removed().contains(&rig.c.classic));
}

/// A run of the command would panic, since the screen has none.
#[tokio::test(start_paused = true)]
async fn the_command_is_not_run_without_a_sign_of_the_cluster_or_without_consent() {
    let rig = with_a_live_cluster();
    for (options, code) in [
        ("mistyped --yes".to_owned(), 1),
        (format!("c --yes --vpc {OTHER_VPC}"), 1),
        ("gone --yes --vpc vpc-0000000f".into(), 1),
        ("c --yes --keep sg-0000000f".into(), 1),
        ("c".into(), 2),
        (format!("{VPC} --yes"), 2),
        ("c --yes --dry-run".into(), 3),
        ("c --yes --sandbox".into(), 3),
    ] {
        assert_eq!(Screen::default().run(&rig, &format!("teardown {options} -- destroy")).await, code, "{options}");
    }
    assert_eq!(Screen::typing(&["no"]).run(&rig, "teardown c -- destroy").await, 3);
    assert!(rig.removed().is_empty());
}

#[cfg(unix)]
#[test]
fn a_real_command_gets_its_words_unchanged_and_sigterm_but_no_second_ctrl_c() {
    let (_sandbox, variables) =
        serve(|account| _ = account.add(Resource::new(Type::Eks, VPC).named("c").in_state("ACTIVE")));
    for (signal, said) in [("TERM", "$HOME *\ngot it\n"), ("INT", "$HOME *\ngot none\n")] {
        let script = format!(
            "trap 'echo got it; exit 1' INT TERM; echo \"$0\"; kill -{signal} $PPID; for _ in 1 2 3 4; do /bin/sleep 0.5; done; echo got none"
        );
        let mut command = cli("teardown c --yes -- /bin/sh -c");
        let output = command.args([&script, "$HOME *"]).envs(variables.clone()).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stdout)), (Some(130), said));
    }
}
