//! Prometheus and its promtool judge our metrics, alert rules and dashboard queries.

use std::{fs::File, process::Command};

use serde_json::Value;

use crate::{
    harness::{Ended, Home, Running, free_port, poll, run},
    miner::Miner,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn promtool() -> Command {
    let mut command = Command::new("promtool");
    command.current_dir(ROOT);
    command
}

#[track_caller]
fn passes(ended: Ended) {
    assert_eq!(ended.status, Some(0), "{ended:?}");
}

#[test]
#[ignore = "needs prometheus; see docs/testing.md"]
fn the_alert_rules_are_valid_and_fire_when_they_should() {
    passes(run(promtool().args(["check", "rules", "assets/prometheus-alerts.yml"])));
    passes(run(promtool().args(["test", "rules", "tests/it/interop/alerts.yml"])));
}

#[test]
#[ignore = "needs prometheus; see docs/testing.md"]
fn prometheus_scrapes_a_running_miner_and_answers_the_dashboards_queries() {
    let home = Home::new();
    let miner = Miner::start(&mut home.hashdeck("--practice -a sha256d -d cpu"));
    miner.until_a_share_from(0);
    let metrics = File::open(home.write("metrics.txt", miner.request("GET /metrics", ""))).unwrap();
    passes(run(promtool().args(["check", "metrics"]).stdin(metrics)));

    let job =
        format!("{{ job_name: hashdeck, scrape_interval: 1s, static_configs: [{{ targets: ['{}'] }}] }}", miner.http);
    home.write(
        "prometheus.yml",
        format!("rule_files: ['{ROOT}/assets/prometheus-alerts.yml']\nscrape_configs: [{job}]"),
    );
    let address = format!("127.0.0.1:{}", free_port());
    let flags = format!(
        "--config.file=prometheus.yml --storage.tsdb.path=data --log.level=error --web.listen-address={address}"
    );
    let _prometheus = Running::start(Command::new("prometheus").args(flags.split(' ')).current_dir(&home.0));
    let query = |expression: &str| run(promtool().args(["query", "instant", &format!("http://{address}"), expression]));
    for expression in
        [r#"miner_shares_total{result="accepted"} > 0"#, r#"miner_device_hashrate_hashes_per_second{device="cpu"} > 0"#]
    {
        assert!(poll(|| query(expression).stdout.contains(&miner.http).then_some(())).is_some(), "{expression}");
    }

    let dashboard: Value = serde_json::from_str(include_str!("../../../assets/grafana-dashboard.json")).unwrap();
    for target in dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap())
    {
        passes(query(&target["expr"].as_str().unwrap().replace("$rig", ".*")));
    }
}
