//! A found block is never lost.

use super::*;

fn is_submit(call: &Call) -> bool {
    call.method == "submitblock"
}

#[tokio::test]
async fn a_block_is_on_disk_and_sent_again_until_the_node_rules_on_it() {
    let (change, script) = changing("submitblock", Reply::HangUp);
    let node = node(script).await;
    let solo = Solo::new(Algo::Sha256d, &node);
    let mut mining = solo.mine();
    let job = mining.job().await;
    mining.send(solve(&job));
    let first = node.called(1, is_submit).await;
    until(|| solo.saved("blocks").len() == 1).await;
    for no_ruling in
        [Reply::Error(-28, "Loading"), Reply::Http(200, "{}".into()), Reply::Http(502, r#"{"result":null}"#.into())]
    {
        change.send_replace(no_ruling);
        node.called(node.calls("submitblock").len() + 1, is_submit).await;
    }
    change.send_replace(Reply::Result(json!("duplicate")));
    assert_eq!(mining.answer().await, Answer::Accepted);
    let tries = node.calls("submitblock");
    assert!(tries.len() >= 5 && tries.iter().all(|call| call.params == first.params));
    until(|| solo.saved("blocks").is_empty()).await;
}

#[tokio::test]
async fn a_block_outlives_its_session_and_takes_up_the_next_ones_login() {
    const NEW_LOGIN: &str = "Basic dXNlcjpuZXc=";
    let node =
        node(|call| (is_submit(call) && call.authorization != NEW_LOGIN).then_some(Reply::Http(401, "".into()))).await;
    let mut solo = Solo::new(Algo::Sha256d, &node);
    let mut mining = solo.mine();
    let job = mining.job().await;
    mining.send(solve(&job));
    drop(mining);
    node.called(2, is_submit).await;
    until(|| solo.saved("blocks").len() == 1).await;
    solo.pool.pass = crate::config::Secret::new("new");
    let _mining = solo.mine();
    until(|| solo.saved("blocks").is_empty()).await;
    assert_eq!(node.calls("submitblock").iter().filter(|call| call.authorization == NEW_LOGIN).count(), 1);
}

#[tokio::test]
async fn saved_blocks_go_only_to_their_own_node_and_other_files_are_left_alone() {
    let node = node(|_| None).await;
    let solo = Solo::new(Algo::Sha256d, &node);
    let file = |format, url: &str, algo, block| {
        let submission = json!({ "algo": algo, "params": [block] });
        json!({ "format": format, "node": url, "hash": "00", "height": 1, "found": "2026-01-01T00:00:00Z", "submission": submission })
    };
    let (url, folder) = (solo.pool.url.to_string(), solo.state.path().join("blocks"));
    std::fs::create_dir(&folder).unwrap();
    for (name, contents) in [
        ("ours", file(1, &url, "sha256d", "01").to_string()),
        ("other-node", file(1, &format!("{url}/other"), "sha256d", "02").to_string()),
        ("other-algo", file(1, &url, "x11", "03").to_string()),
        ("newer", file(2, &url, "sha256d", "04").to_string()),
        ("broken", "{".into()),
    ] {
        std::fs::write(folder.join(format!("{name}.json")), contents).unwrap();
    }
    let mut mining = solo.mine();
    mining.job().await;
    until(|| !folder.join("ours.json").exists()).await;
    assert_eq!(node.calls("submitblock").iter().map(|call| &call.params[0]).collect::<Vec<_>>(), ["01"]);
    assert_eq!(solo.saved("blocks").len(), 4);
}

#[tokio::test]
async fn each_ruling_gives_its_answer_and_only_refused_blocks_are_kept() {
    for (reply, answer, kept) in [
        (Reply::Result(Value::Null), Answer::Accepted, 0),
        (Reply::Result(json!("inconclusive")), Answer::Stale(Some("inconclusive".into())), 0),
        (Reply::Result(json!("rejected: high-hash")), Answer::Rejected("high-hash".into()), 1),
        (Reply::Error(-22, "Block decode failed"), Answer::Rejected("Block decode failed".into()), 1),
    ] {
        let (release, later) = watch::channel(Box::new(Reply::HangUp));
        let node = node(changing("submitblock", Reply::Later(later)).1).await;
        let solo = Solo::new(Algo::Sha256d, &node);
        let mut mining = solo.mine();
        let job = mining.job().await;
        mining.send(solve(&job));
        until(|| solo.saved("blocks").len() == 1).await;
        release.send_replace(Box::new(reply));
        assert_eq!(mining.answer().await, answer);
        until(|| solo.saved("blocks").is_empty()).await;
        assert_eq!(solo.saved("blocks/refused").len(), kept);
    }
}

#[tokio::test]
async fn a_flood_of_blocks_on_one_parent_is_sent_one_at_a_time_and_only_a_few_wait() {
    let (release, later) = watch::channel(Box::new(Reply::HangUp));
    let node = node(changing("submitblock", Reply::Later(later)).1).await;
    let solo = Solo::new(Algo::Sha256d, &node);
    let mut mining = solo.mine();
    let job = mining.job().await;
    let mut blocks = blocks(&job);
    blocks.by_ref().take(50).for_each(|block| mining.send(block));
    for _ in 0..46 {
        assert_eq!(mining.answer().await, Answer::Stale(None));
    }
    release.send_replace(Box::new(Reply::Result(json!("high-hash"))));
    for _ in 0..4 {
        assert_eq!(mining.answer().await, Answer::Rejected("high-hash".into()));
    }
    assert_eq!(mining.submit(blocks.next().unwrap()).await, Answer::Rejected("high-hash".into()));
    assert_eq!(node.calls("submitblock").len(), 5);
}

#[tokio::test]
async fn no_sibling_of_an_accepted_block_is_sent() {
    let node = node(|_| None).await;
    let solo = Solo::new(Algo::Sha256d, &node);
    let mut mining = solo.mine();
    let job = mining.job().await;
    let mut blocks = blocks(&job);
    blocks.by_ref().take(3).for_each(|block| mining.send(block));
    let answers = [mining.answer().await, mining.answer().await, mining.answer().await];
    assert_eq!(answers, [Answer::Accepted, Answer::Stale(None), Answer::Stale(None)]);
    assert_eq!(mining.submit(blocks.next().unwrap()).await, Answer::Stale(None));
    assert_eq!(node.calls("submitblock").len(), 1);
}

#[test]
fn refused_blocks_do_not_pile_up() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..40 {
        let path = folder.path().join(format!("{number}.json"));
        std::fs::write(&path, "").unwrap();
        assert!(super::super::saved::set_aside(&path).unwrap().exists());
    }
    assert_eq!(super::super::saved::list(&folder.path().join("refused")).len(), 32);
}

#[tokio::test]
async fn a_write_that_fails_does_not_stop_the_submit() {
    let node = node(|_| None).await;
    let solo = Solo::new(Algo::Sha256d, &node);
    std::fs::write(solo.state.path().join("blocks"), "a file in the folder's place").unwrap();
    let mut mining = solo.mine();
    let job = mining.job().await;
    assert_eq!(mining.submit(solve(&job)).await, Answer::Accepted);
}

#[cfg(unix)]
#[tokio::test]
async fn a_write_that_hangs_does_not_delay_the_submit() {
    let node = node(|_| None).await;
    let solo = Solo::new(Algo::Sha256d, &node);
    let mut mining = solo.mine();
    let block = solve(&mining.job().await);
    // Opening a named pipe blocks until somebody reads it.
    let pipe = solo.state.path().join(format!("blocks/{}.partial", block.digest));
    std::fs::create_dir(pipe.parent().unwrap()).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_eq!(mining.submit(block).await, Answer::Accepted);
    assert!(std::fs::read_to_string(pipe).unwrap().starts_with(r#"{"format":1,"#));
}
