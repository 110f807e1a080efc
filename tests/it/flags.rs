//! How flags combine with the config file, what they hand on to each pool, and the hints for other miners' flags.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
};

use serde_json::json;

use crate::{
    config::{accepted, assert_has, assert_refused, login_at},
    harness::{Home, Running, poll, run},
    miner::Miner,
};

const TWO_POOLS: &str = "[[profiles]]\nalgo = 'x11'\nwallet = 'OLD'\npools = [{ url = 'a.example:1' }, { url = 'b.example:2', name = 'spare' }]";
const TWO_POOLS_JSON: &str = r#"{ "algo": "x11", "user": "OLD", "pools": [{ "url": "a.example:1" }, { "url": "b.example:2", "name": "spare" }] }"#;

/// What `check` prints with this config and these flags.
fn check(config: &str, flags: &str) -> String {
    let home = Home::new();
    home.write("rig.conf", config);
    accepted(&mut home.hashdeck(&format!("check {} {flags}", if config.is_empty() { "" } else { "-c rig.conf" })))
}

fn rows<'a>(report: &'a str, label: &str) -> Vec<&'a str> {
    report.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(' ')).collect()
}

#[test]
fn a_user_and_a_worker_without_a_url_apply_to_the_files_pools() {
    for config in
        [TWO_POOLS, TWO_POOLS_JSON, &TWO_POOLS.replace("OLD", "YOUR_WALLET"), &TWO_POOLS.replace("wallet = 'OLD'", "")]
    {
        let report = check(config, "-u NEW -w shed");
        assert_eq!(rows(&report, "user"), ["NEW.shed"; 2]);
        assert_eq!((rows(&report, "name"), rows(&report, "warning")), (vec!["spare"], vec![]));
    }
}

#[test]
fn one_wallet_and_one_worker_name_serve_a_profiles_pools_and_its_node() {
    let config = "worker = 'shed'\n[[profiles]]\nalgo = 'sha256d'\nwallet = 'WALLET'\npools = [\
        { url = 'http://node.example:1', user = 'rpc', pass = 'hunter2' }, { url = 'a.example:1' },\
        { url = 'b.example:2', user = 'account' }, { url = 'c.example:3', worker = 'attic' }]";
    let report = check(config, "");
    assert_eq!(rows(&report, "user"), ["rpc", "WALLET.shed", "account.shed", "WALLET.attic"]);
    assert_eq!(rows(&report, "payout"), ["WALLET"]);

    let report = check(config, "-u NEW");
    assert_eq!(rows(&report, "user"), ["rpc", "NEW.shed", "NEW.shed", "NEW.attic"]);
    assert!(report.contains("-u does not change the address that the config's node pays"), "{report}");
    assert_eq!(rows(&check(config, "--payout NEW"), "payout"), ["NEW"]);
    assert_eq!(rows(&check(config, "-a x11 -o d.example:4 -u me"), "user"), ["me.shed"]);
}

#[test]
fn what_a_flag_displaces_or_cannot_do_draws_a_warning() {
    let night = format!("{TWO_POOLS}\n[[schedule]]\nfrom = '23:00'\nto = '07:00'\nprofile = 'x11'");
    let two_coins = format!("{TWO_POOLS}\n{}", TWO_POOLS.replace("x11", "quark"));
    for (config, flags, warning) in [
        (TWO_POOLS, "-a x11 -o main.example:1 -u me", "the pools of rig.conf are not used"),
        (TWO_POOLS_JSON, "-o main.example:1 -u me", "the pools of rig.conf are not used"),
        (&night, "", "the schedule changes nothing"),
        (&night, "", "to mine only then, add only = true"),
        (&two_coins, "-u NEW", "although they mine different algorithms"),
        ("", "-a x11 -o a.example:1 -u me --payout ADDRESS", "--payout is not used"),
        ("", "-a x11 -o a.example:1 -u me.own -w shed", "does not get the worker name shed"),
    ] {
        let report = check(config, flags);
        assert!(matches!(rows(&report, "warning")[..], [only] if only.contains(warning)), "{report}");
    }
    assert!(
        rows(&check(&format!("{night}\n{}", TWO_POOLS.replace("x11", "quark")), "--profile quark"), "warning")
            .is_empty()
    );
}

#[test]
fn a_flag_wins_over_a_json_value_that_hashdeck_cannot_use() {
    let sheet = TWO_POOLS_JSON.replace("x11", "blake3_sheet");
    assert_has(&check(&sheet, "-a decred"), &["start decred"]);
    assert_has(&check(&sheet, "--practice -a c11"), &["start c11"]);
    assert_has(&check(&sheet, "-a quark -o c.example:3 -u me"), &["start quark"]);
    let odd = TWO_POOLS_JSON.replacen('{', r#"{ "devices": "gtx1070", "proxy": "127.0.0.1:8080","#, 1);
    assert_has(&check(&odd, "-d 1 -x socks5://localhost"), &["devices 1", "proxy socks5://localhost:1080"]);
    let disabled = TWO_POOLS_JSON.replace(r#""name": "spare""#, r#""algo": "lyra2v2", "disabled": true"#);
    assert_eq!(rows(&check(&disabled, ""), "user"), ["OLD"]);
    assert_eq!(rows(&check(r#"{ "algo": "x11", "user": "me" }"#, "-o a.example:1"), "user"), ["me"]);
}

#[test]
fn the_profile_flag_picks_the_start_by_name() {
    let config = format!("{TWO_POOLS}\n{}", TWO_POOLS.replace("algo", "name = 'night'\nalgo"));
    assert_has(&check(&config, "--profile NIGHT"), &["start night"]);
    let home = Home::new();
    home.write("config.toml", config);
    assert_refused(&mut home.hashdeck("check --profile nihgt"), "(did you mean \"night\"?)");
    assert_refused(&mut home.hashdeck("check --profile x11x"), "no profile is named \"x11x\"; the profiles are");
    assert_refused(&mut home.hashdeck("check --profile night -a quark"), "that profile mines x11");
}

#[test]
fn no_value_swallows_the_next_flag() {
    let proxy = "socks5://me:hunter2@127.0.0.1:1";
    for (arguments, advice) in [
        (format!("-a x11 -o a.example:1 -u me -p --proxy={proxy}"), "--pass=VALUE"),
        (format!("check -qp -x{proxy}"), "--pass=VALUE"),
        ("check --password -q".into(), "--pass=VALUE"),
        ("check -p --no-such-flag".into(), "--pass=VALUE"),
        ("check --token --headless".into(), "--token=VALUE"),
        (format!("check -i --proxy={proxy}"), "--intensity=VALUE"),
        ("serve --rig-password --practice".into(), "--rig-password=VALUE"),
        ("attach --token --rigs=rigs".into(), "--token=VALUE"),
        ("ctl pause --token --json".into(), "--token=VALUE"),
    ] {
        assert_refused(&mut Home::new().hashdeck(&arguments), advice);
    }
    assert_has(&check("", "-a x11 -o a.example:1 -u me --pass=--odd -r -1"), &["pass ********", "retries without end"]);
}

#[test]
fn a_pool_with_its_own_user_inherits_no_password() {
    for (flags, expected) in [
        ("-o POOL -u WALLET", ["WALLET", "x"]),
        ("-o WALLET@POOL", ["WALLET", "x"]),
        ("-o POOL -p own -u WALLET", ["WALLET", "own"]),
        ("-o POOL", ["rig", "hunter2"]),
    ] {
        let (home, pool) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let flags = flags.replace("POOL", &pool.local_addr().unwrap().to_string());
        let farm = format!("-o 127.0.0.1:{} -u rig -p hunter2", crate::harness::free_port());
        let _miner =
            Running::start(&mut home.hashdeck(&format!("-d cpu -b 0 --http 0 -a sha256d -R 1 {farm} {flags}")));
        assert_eq!(login_at(&pool), json!(expected), "{flags}");
    }
}

#[test]
fn a_nodes_access_key_goes_to_the_node_and_nowhere_else() {
    let (home, node) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let flags = format!("-d cpu -D -a decred -o http://hunter2@{}/v3/hunter2", node.local_addr().unwrap());
    assert!(!check("", &flags).contains("v3"));
    let miner = Miner::start(&mut home.hashdeck(&flags));
    node.set_nonblocking(true).unwrap();
    let (stream, _) = poll(|| node.accept().ok()).unwrap();
    stream.set_nonblocking(false).unwrap();
    let request = BufReader::new(stream).lines().next().unwrap().unwrap();
    assert!(request.contains(" /v3/hunter2 "), "{request}");
    drop(node);
    miner.until(|snapshot| snapshot.link.pool().is_some_and(|pool| pool.detail.contains("node")));
    let shown = miner.request("GET /api/v1/snapshot", "")
        + &miner.request("GET /api/v1/log", "")
        + &miner.request("GET /health", "");
    assert!(shown.contains("/********") && !shown.contains("hunter2"), "{shown}");
    assert_refused(&mut home.hashdeck("check -a https://node.example/hunter2"), "unknown algorithm");
}

#[test]
fn an_allow_list_is_honoured() {
    let config =
        TWO_POOLS_JSON.replacen('{', r#"{ "api-bind": "0.0.0.0", "api-allow": "W:127.0.0.1,192.168.0.0/16","#, 1);
    assert_eq!(rows(&check(&config, ""), "allow"), ["127.0.0.1/32", "192.168.0.0/16"]);
    assert_refused(&mut Home::new().hashdeck("check -b 0.0.0.0 --api-allow rig7"), "must be IP addresses or networks");
}

#[test]
fn a_proxy_login_without_a_password_is_refused() {
    assert_refused(&mut Home::new().hashdeck("check -x socks5://me@proxy.example"), "needs a user and a password");
}

#[test]
fn other_miners_flags_for_the_same_thing_work() {
    let home = Home::new();
    let check = |flags: &str| accepted(&mut home.hashdeck(&format!("check {flags}")));
    let ours = check("-a x11 -o a.example:1 -u WALLET.shed -p d=8 --max-temp 70 --resume-temp 65");
    for line in [
        // T-Rex, Rigel, lolMiner, SRBMiner, BzMiner and gominer.
        "-a x11 -o a.example:1 -u WALLET -p d=8 -w shed --temperature-limit 70 --temperature-start 65",
        "--algorithm x11 --url a.example:1 --username WALLET --password d=8 --worker shed --max-temp 70 --resume-temp 65",
        "--algo X11 --pool a.example:1 --user WALLET --pass d=8 --worker shed --tstop 70 --tstart 65",
        "--algorithm-gpu x11 --pool a.example:1 --wallet WALLET.shed --password d=8 --gpu-off-temperature 70 --resume-temp 65",
        "-a x11 -o a.example:1 -u WALLET.shed --pool_password d=8 --temp_stop 70 --temp_start 65",
        "-a x11 --pool a.example:1 --pooluser WALLET.shed --poolpass d=8 --max-temp 70 --resume-temp 65",
    ] {
        assert_eq!(check(line), ours, "{line}");
    }
    assert_has(&check("-a sha256d -o http://node.example:1 --coinbase-addr ADDRESS"), &["payout ADDRESS"]);
}

#[test]
fn a_name_that_is_spelt_like_another_of_ours_keeps_its_own_meaning() {
    let home = Home::new();
    let lines = [
        ("-a x11 -o a.example:1 --wallet WALLET", "user WALLET"),
        ("-a x11 -o a.example:1 -u WALLET --worker shed", "user WALLET.shed"),
        ("-a x11 -o a.example:1 -u WALLET --temperature-limit 70", "pause at 70"),
        ("-a x11 --pool a.example:1 -u WALLET", "a.example:1"),
        ("-a sha256d -o http://node.example:1 --coinbase-addr ADDRESS", "payout ADDRESS"),
        ("-a etchash -o a.example:1 -u WALLET", "etchash"),
    ];
    let misread = lines.into_iter().filter_map(|(flags, setting)| {
        let ended = run(&mut home.hashdeck(&format!("check {flags}")));
        let report = ended.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        (!report.contains(setting)).then(|| format!("{flags}: {}{}", ended.stdout, ended.stderr))
    });
    assert_eq!(misread.collect::<String>(), "");
}

#[test]
fn other_flags_and_keys_get_a_hint_by_their_meaning_or_none() {
    let home = Home::new();
    for (arguments, message) in [
        ("--temp-limit tc[60-70]", "(did you mean --max-temp?)"),
        ("--coin ETC", "(did you mean --algo?)"),
        ("--rpcserver node.example", "(did you mean --url?)"),
        ("--miningaddr ADDRESS", "(did you mean --payout?)"),
        ("--walet WALLET", "(did you mean --user?)"),
        ("--tls on", "stratum+ssl://"),
        ("--intensty 20", "unknown flag --intensty; see"),
        ("--api-mcast-adr 1", "unknown flag --api-mcast-adr; see"),
        ("-a x11 -w WALLET -p stratum+tcp://a.example:1", "give the pool with -o"),
        ("-a x11 -u WALLET -p a.example:1", "give the pool with -o"),
        ("-a x11 -w WALLET -o a.example:1", "give that with -u"),
        ("-a x11 -o a.example:1 -m WALLET", "that is -u"),
        ("-a x11 -o a.example:1 -u WALLET -n hunter2", "that is -p"),
        ("-a x11 -o a.example:1 -u WALLET -r shed", "that is -w"),
        ("-a sha256t", "hashdeck does not mine it"),
        ("-a ubqhash", "hashdeck does not mine it"),
    ] {
        assert_refused(&mut home.hashdeck(&format!("check {arguments}")), message);
    }
    for (config, message) in [
        (TWO_POOLS.replace("name =", "password ="), "(did you mean \"pass\"?)"),
        (format!("{TWO_POOLS}\n[devices]\ntemperature_limit = 70"), "(did you mean \"max_temp\"?)"),
        (format!("tstop = 70\n{TWO_POOLS}"), "(did you mean \"max_temp\" under [devices]?)"),
    ] {
        home.write("config.toml", config);
        assert_refused(&mut home.hashdeck("check"), message);
    }
    let report = check(&TWO_POOLS_JSON.replacen('{', r#"{ "protocol": true,"#, 1), "");
    assert_eq!(rows(&report, "warning"), ["the config's key \"protocol\" is unknown and ignored"]);
}

#[test]
fn help_puts_developers_commands_and_flags_last() {
    let help = |arguments| accepted(&mut Home::new().hashdeck(arguments));
    for (text, order) in [
        (help("--help"), ["\ninit ", "\nctl ", "\nserve ", "\nhash For developers", "\nscan For developers"]),
        (help("bench --help"), ["--seconds", "--compare", "For developers:", "--stages", "--kernel"]),
    ] {
        assert!(order.map(|word| text.find(word).expect(word)).is_sorted(), "{text}");
    }
}
