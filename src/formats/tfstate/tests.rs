use serde_json::{Value, json};

use super::*;

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/it/states/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn complaint(text: impl ToString) -> String {
    read(text.to_string().as_bytes()).unwrap_err()
}

fn config_map(name: &str, data: Value) -> String {
    let metadata = json!({ "name": name, "namespace": "shoot--a--b", "finalizers": ["gardener.cloud/terraformer"] });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data }).to_string()
}

#[test]
fn every_format_keeps_what_is_managed_and_no_data_source() {
    let managed = [
        "api-classic",
        "arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/app/web/76d10c030b2fd900",
        "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/c6b3aebfb6125c3f",
        "eni-af88cd11c4a0b2b1a",
        "sg-3316122969f3fe079",
        "sg-39fd2124bd4a03d9d",
        "sg-732f64d861e51d28e",
        "sgr-f8b092fb85caff185",
    ];
    for text in [
        sample("state"),
        sample("show"),
        config_map("b.infra.tf-state", json!({ "terraform.tfstate": sample("state") })),
    ] {
        let state = read(text.as_bytes()).unwrap();
        let others: Vec<_> = state.ids.iter().filter(|id| !managed.contains(&id.as_str())).collect();
        assert!(managed.iter().all(|id| state.ids.contains(*id)), "{state:?}");
        assert!(
            others.iter().all(|id| ["sgr-", "subnet-", "vpc-"].iter().any(|start| id.starts_with(start))),
            "{others:?}"
        );
        assert_eq!((state.managed, state.release_command), (12, None));
    }
}

#[test]
fn a_state_saved_on_windows_reads_the_same() {
    let (text, expected) = (sample("state").replace('\n', "\r\n"), read(sample("state").as_bytes()));
    let marked = format!("\u{feff}{text}");
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
        assert_eq!(read(bytes), expected);
    }
}

#[test]
fn an_empty_state_keeps_nothing() {
    for name in ["empty-state", "empty-show"] {
        assert_eq!(read(sample(name).as_bytes()), Ok(TfState::default()));
    }
}

#[test]
fn an_empty_config_map_says_how_to_release_it() {
    for data in [json!({ "terraform.tfstate": "" }), json!({ "terraform.tfstate": sample("empty-state") }), Value::Null]
    {
        let command = read(config_map("b.infra.tf-state", data).as_bytes()).unwrap().release_command.unwrap();
        assert!(command.starts_with("kubectl -n shoot--a--b patch configmap/b.infra.tf-state "), "{command}");
    }
    let hostile = read(config_map("$(reboot).tf-state", Value::Null).as_bytes()).unwrap();
    assert!(!hostile.release_command.unwrap().contains("reboot"));
}

#[test]
fn what_is_not_a_readable_state_is_an_error_that_holds_no_secret() {
    for (text, cause) in [
        (sample("encrypted"), "encrypted"),
        (sample("plan"), "a plan"),
        (sample("state")[..3000].to_owned(), "cut short"),
        (sample("state").repeat(2), "not JSON"),
        (" \n".into(), "blank"),
        ("{}".into(), "not a state of version 3 or 4"),
        (r#"{"version": 4, "resources": [], "resources": []}"#.into(), "not laid out as a state"),
        (r#"{"version": 2, "modules": []}"#.into(), "version 2"),
        (r#"{"version": 3, "resources": []}"#.into(), "not a state of version 3 or 4"),
        (r#"{"version": 3, "backend": {"type": "s3"}, "modules": [{"resources": {}}]}"#.into(), "terraform state pull"),
        (r#"{"version": 4}"#.into(), "not a state of version 3 or 4"),
        (r#"{"version": 4, "resources": "not-a-real-secret"}"#.into(), "not laid out as a state"),
        (r#"{"format_version": "1.0", "valid": true}"#.into(), "not a state of version 3 or 4"),
        (r#"{"format_version": "2.0"}"#.into(), "not a state of version 3 or 4"),
        (r#"{"kind": "List", "items": []}"#.into(), "not one ConfigMap"),
        (config_map("b.infra.tf-config", json!({ "main.tf": "not-a-real-secret" })), "has no terraform.tfstate"),
        (config_map("b.infra.tf-state", json!({ "terraform.tfstate": "not-a-real-secret" })), "not JSON"),
        (format!(r#"{{"x": {}"#, "[".repeat(1_000_000)), "nested more than 500 deep"),
    ] {
        let error = complaint(text);
        assert!(error.contains(cause) && !error.contains("not-a-real-secret"), "{cause}: {error}");
    }
}

#[test]
fn brackets_in_strings_are_not_nesting() {
    let text = json!({ "version": 4, "resources": [], "note": r#"\"[{"#.repeat(1000) }).to_string();
    assert_eq!(read(text.as_bytes()), Ok(TfState::default()));
}

#[test]
fn values_that_we_do_not_need_are_skipped_not_parsed() {
    // Buffering it, at a cost of its whole size in memory, would run into the parser's own limit of 128.
    let text = format!(r#"{{"version": 4, "resources": [], "outputs": {}{}}}"#, "[".repeat(400), "]".repeat(400));
    assert_eq!(read(text.as_bytes()), Ok(TfState::default()));
}

#[test]
fn version_3_keeps_every_modules_resources_and_no_data_source() {
    let resource = |kind: &str, id: &str| json!({ "primary": { "id": id, "attributes": { "id": id, "tags.%": "0" } }, "deposed": null, "type": kind });
    let replaced = json!({ "type": "aws_security_group", "primary": null, "deposed": [{ "id": "sg-0000000c" }] });
    let root =
        json!({ "aws_elb.api": resource("aws_elb", "api"), "aws_iam_user.u": resource("aws_iam_user", "someone") });
    let nested = json!({
        "aws_security_group.nodes.0": resource("aws_security_group", "sg-0000000a"),
        "data.aws_security_group.theirs": resource("aws_security_group", "sg-0000000b"),
        "aws_security_group.replaced": replaced,
    });
    let text = json!({ "version": 3, "modules": [{ "path": ["root"], "resources": root }, { "resources": nested }] });
    let state = read(text.to_string().as_bytes()).unwrap();
    assert_eq!(
        (Vec::from_iter(state.ids), state.managed),
        (["api", "sg-0000000a", "sg-0000000c"].map(String::from).into(), 4)
    );
}

#[test]
fn an_id_that_is_no_string_is_skipped_not_parsed() {
    // As above, buffering it would run into the parser's limit on nesting.
    let nested = format!("{}{}", "[".repeat(400), "]".repeat(400));
    let instance =
        format!(r#"{{"attributes": {{"id": {nested}, "arn": 7, "security_group_rule_id": "sgr-0000000a"}}}}"#);
    let text =
        format!(r#"{{"version": 4, "resources": [{{"mode": "managed", "type": "t", "instances": [{instance}]}}]}}"#);
    assert_eq!(Vec::from_iter(read(text.as_bytes()).unwrap().ids), ["sgr-0000000a"]);
}

#[test]
fn a_string_over_the_limit_is_refused_before_its_end() {
    let endless = br#"{"version": ""#.chain(std::io::repeat(b'4'));
    assert!(Bounded::new(endless).read_to_end(&mut Vec::new()).unwrap_err().to_string().contains("64 MiB"));
}
