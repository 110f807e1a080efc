//! Solo mining through the built binary, against scripted nodes.

use std::net::TcpListener;

use hashdeck::algo::{Algo, Target};
use serde_json::{Value, json};
use tokio::{runtime::Runtime, sync::watch};

use crate::{
    harness::{Home, Running, poll},
    miner::Miner,
    mock_node::{Call, MockNode, Reply, willing},
    vectors,
};

/// One hash in 65,536 meets it.
const EASY_BITS: u32 = 0x1f00_ffff;

fn easy_template() -> Value {
    let mut template = vectors::load("stratum")["getblocktemplate"][0]["template"].take();
    template["bits"] = format!("{EASY_BITS:08x}").into();
    template
}

#[test]
fn a_block_found_before_a_crash_reaches_the_node_after_the_restart() {
    let (runtime, home, template) = (Runtime::new().unwrap(), Home::new(), easy_template());
    let (restart, restarted) = watch::channel(false);
    let node =
        runtime.block_on(MockNode::start(move |call| match (call.method == "submitblock", *restarted.borrow()) {
            (true, false) => Reply::HangUp,
            // Without new work, whatever arrives comes from the disk.
            (false, true) => Reply::Error(-10, "downloading blocks"),
            _ => willing(call, &template),
        }));
    let config = format!(
        "[network]\nstate_dir = 'state'\n[[profiles]]\nname = 'solo'\nalgo = 'sha256d'\npools = [{{ url = 'http://{}', user = 'me', pass = 'hunter2', payout = '51' }}]",
        node.address
    );
    home.write("config.toml", config);
    let saved = || {
        let files = std::fs::read_dir(home.0.path().join("state/blocks")).into_iter().flatten().flatten();
        files.map(|file| file.path()).filter(|path| path.extension().unwrap() == "json").collect::<Vec<_>>()
    };
    let crashing = Running::start(&mut home.hashdeck("-d cpu -b 0 --http 0"));
    crashing.line_with("is not delivered yet");
    let file = std::fs::read_to_string(poll(|| saved().pop()).unwrap()).unwrap();
    drop(crashing);
    assert!(!file.contains("hunter2"));

    let (block, sent_before) = (serde_json::from_str::<Value>(&file).unwrap(), node.calls("submitblock").len());
    restart.send_replace(true);
    let miner = Running::start(&mut home.hashdeck("-d cpu -b 0 --http 0"));
    miner.line_with(&format!("block 511 ({}) was accepted", block["hash"].as_str().unwrap()));
    assert!(node.calls("submitblock")[sent_before..].iter().any(|call| call.params == block["submission"]["params"]));
    poll(|| saved().is_empty().then_some(())).unwrap();
}

#[test]
fn an_x16_block_is_mined_in_the_order_of_the_nodes_template() {
    let (runtime, home, mut template) = (Runtime::new().unwrap(), Home::new(), easy_template());
    template["bits"] = "2000ffff".into();
    let order = template["previousblockhash"].as_str().unwrap()[48..].to_uppercase();
    let node = runtime.block_on(MockNode::start(move |call| willing(call, &template)));
    let miner =
        Miner::start(&mut home.hashdeck(&format!("-a x16r -o http://me:x@{} --payout 51 -d cpu", node.address)));
    let block = vectors::bytes(&poll(|| node.calls("submitblock").pop()).unwrap().params[0]);
    assert!(Algo::X16r.hash(&block[..80]).score(0) <= Target::from_bits(0x2000_ffff).unwrap());
    assert_eq!(miner.until(|snapshot| snapshot.job.is_some()).job.unwrap().order, Some(order));
}

#[test]
fn neither_a_proxy_in_the_environment_nor_busy_api_ports_get_in_the_way() {
    let (runtime, home, template) = (Runtime::new().unwrap(), Home::new(), easy_template());
    let node = runtime.block_on(MockNode::start(move |call| willing(call, &template)));
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    let (busy, url) = (bystander.local_addr().unwrap(), format!("http://me:x@{}", node.address));
    let mut command = home.hashdeck(&format!("-a sha256d -o {url} --payout 51 -d cpu -b {busy} --http {busy}"));
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    command.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"].map(|name| (name, format!("http://{busy}"))));
    let miner = Running::start(&mut command);
    for line in ["the text API cannot listen", "the HTTP API cannot listen", "BLOCK FOUND"] {
        miner.line_with(line);
    }
    bystander.set_nonblocking(true).unwrap();
    assert!(bystander.accept().is_err());
}

/// A dcrd with easy work, and that work's data.
fn dcrd(runtime: &Runtime, algo: Algo) -> (MockNode, Vec<u8>) {
    let case = usize::from(algo == Algo::Decred);
    let mut data = vectors::bytes(&vectors::load("stratum")["getwork"][case]["result"]["data"]);
    data[116..120].copy_from_slice(&EASY_BITS.to_le_bytes());
    let least_first: Vec<u8> = Target::from_bits(EASY_BITS).unwrap().to_be_bytes().into_iter().rev().collect();
    let work = json!({ "data": hex::encode(&data), "target": hex::encode(least_first) });
    let script = move |call: &Call| Reply::Result(if call.params[0].is_null() { work.clone() } else { json!(true) });
    (runtime.block_on(MockNode::start(script)), data)
}

#[test]
fn a_farm_server_takes_its_rigs_blocks_to_its_node() {
    let (runtime, home, template) = (Runtime::new().unwrap(), Home::new(), easy_template());
    let bitcoind = runtime.block_on(MockNode::start(move |call| willing(call, &template)));
    let dcrds = [Algo::Decred, Algo::DecredBlake256].map(|algo| (algo, "", dcrd(&runtime, algo).0));
    for (algo, flags, node) in [(Algo::Sha256d, "--payout 51", bitcoind)].into_iter().chain(dcrds) {
        let flags = format!("-a {algo} -o http://me:x@{} {flags} -b 0 --http 0", node.address);
        let server = Running::start(&mut home.hashdeck(&format!("serve --listen 127.0.0.1:0 {flags}")));
        let serving = server.line_with("Serving");
        let url = serving.split(' ').find(|word| word.starts_with("stratum+tcp")).unwrap();
        let _rig = Running::start(&mut home.hashdeck(&format!("-a {algo} -o {url} -u rig -d cpu -b 0 --http 0")));
        let is_block = |call: &Call| call.params[0].as_str().is_some_and(|hex| hex.len() > 160);
        let block = vectors::bytes(&runtime.block_on(node.called(1, is_block)).params[0]);
        let digest = algo.hash(&block[..algo.header_format().header_bytes()]);
        assert!(digest.score(0) <= Target::from_bits(EASY_BITS).unwrap());
        if algo == Algo::Sha256d {
            assert!(bitcoin::consensus::deserialize::<bitcoin::Block>(&block).unwrap().check_merkle_root());
        }
    }
}

#[test]
fn decred_work_comes_back_solved_and_otherwise_untouched() {
    let (runtime, home, target) = (Runtime::new().unwrap(), Home::new(), Target::from_bits(EASY_BITS).unwrap());
    let (node, data) = dcrd(&runtime, Algo::Decred);
    let miner = Miner::start(&mut home.hashdeck(&format!("-a decred -o http://me:x@{} -d cpu", node.address)));
    miner.until(|snapshot| snapshot.shares.blocks > 0);
    let solved = vectors::bytes(&runtime.block_on(node.called(1, |call| call.params[0].is_string())).params[0]);
    assert!(Algo::Decred.hash(&solved[..180]).score(0) <= target);
    assert_eq!((&solved[..140], &solved[164..]), (&data[..140], &data[164..]));

    // The node knows a block by its BLAKE-256, whatever the proof of work.
    let found = miner.process.line_with("BLOCK FOUND");
    let sent = node.calls("getwork").into_iter().filter(|call| call.params[0].is_string());
    let ids: Vec<_> =
        sent.map(|call| Algo::DecredBlake256.hash(&vectors::bytes(&call.params[0])[..180]).to_string()).collect();
    assert!(ids.iter().any(|id| found.ends_with(id)), "{found} is none of {ids:?}");
}

#[test]
fn truechain_blocks_and_fruits_are_submitted_and_counted_apart() {
    let (runtime, home) = (Runtime::new().unwrap(), Home::new());
    let table = format!("0x{}", vectors::load("truehash")["tables"]["epoch0"]["table_id"].as_str().unwrap());
    let target = format!("0x{:032x}", u128::MAX >> 9);
    let work = json!([format!("0x{}", "ab".repeat(32)), table, target, target]);
    let node = runtime.block_on(MockNode::start(move |call| {
        Reply::Result(if call.method == "etrue_getWork" { work.clone() } else { json!(true) })
    }));
    let miner = Miner::start(&mut home.hashdeck(&format!("-a truehash -o http://{} -d cpu", node.address)));
    miner.until(|snapshot| snapshot.shares.blocks > 0 && snapshot.shares.fruits > 0);
    for call in node.calls("etrue_submitWork") {
        let [nonce, header, digest] =
            [0, 1, 2].map(|index| hex::decode(&call.params[index].as_str().unwrap()[2..]).unwrap());
        assert_eq!(Algo::TrueHash.hash(&[header, nonce].concat()).bytes[..], digest);
    }
}
