//! Recorded exchanges and real blocks, played through a link.

use serde_json::{Value, json};

use super::stage::*;
use crate::{
    algo::{Algo, Candidate, Target},
    config::{Network, Pool},
    pool::LinkCommand,
    protocol::{Outcome, Share},
    vectors,
};

#[tokio::test(start_paused = true)]
async fn x16_and_its_relatives_have_the_headers_and_targets_of_recorded_jobs() {
    for example in vectors::load("x16")["shares"].as_array().unwrap() {
        let algo: Algo = example["algorithm"].as_str().unwrap().parse().unwrap();
        let mut stage = Stage::with(algo, vec![pool("a")], Network::default());
        let mut peer = stage.accept("a").await;
        peer.grant("mining.subscribe", json!([[], example["extranonce1"], 4])).await;
        peer.grant("mining.authorize", true.into()).await;
        peer.call("mining.set_difficulty", json!([example["difficulty"]])).await;
        peer.call("mining.notify", example["notify"].clone()).await;
        let job = stage.job().await;
        // The pool rounded the difficulty that it sent.
        let expected = Target::from_be_bytes(vectors::bytes(&example["target"]).try_into().unwrap());
        assert!((target(&job).probability() / expected.probability() - 1.0).abs() < 1e-6, "{algo}");

        let work = job.work(&vectors::bytes(&example["submit"][2]));
        let digest = |nonce: &Value| {
            work.digest(Candidate { nonce: u64::from_str_radix(nonce.as_str().unwrap(), 16).unwrap(), version: 0 })
        };
        assert_eq!(digest(&example["submit"][4]).to_string(), example["pow_hash"], "{algo}");
        assert!(digest(&example["too_easy"]).score(0) > target(&job), "{algo}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_example_share_is_submitted_as_it_was_recorded() {
    for example in vectors::load("stratum")["shares"].as_array().unwrap() {
        let algo: Algo = vectors::algo_name(example["algorithm"].as_str().unwrap()).parse().unwrap();
        let number = |key: &str| Target::from_be_bytes(vectors::bytes(&example[key]).try_into().unwrap());
        // Decred's test networks have an easier difficulty 1.
        let difficulty_multiplier = algo.difficulty_of(number("diff1_target"));
        let version_rolling = example["version_mask"].is_string();
        let pools = vec![Pool { difficulty_multiplier, version_rolling, ..pool("a") }];
        let mut stage = Stage::with(algo, pools, Network::default());

        let mut peer = stage.accept("a").await;
        if version_rolling {
            let granted = json!({ "version-rolling": true, "version-rolling.mask": example["version_mask"] });
            peer.grant("mining.configure", granted).await;
        }
        peer.grant("mining.subscribe", example["subscribe_result"].clone()).await;
        peer.grant("mining.authorize", true.into()).await;
        peer.call("mining.set_difficulty", json!([example["difficulty"]])).await;
        peer.call("mining.notify", example["notify"].clone()).await;
        let job = stage.job().await;
        assert!((target(&job).probability() / number("target").probability() - 1.0).abs() < 1e-9, "{example}");

        let solved = vectors::bytes(&example["header"]);
        let extranonce = vectors::bytes(&example["submit"][2])[..job.template.extranonce_bytes()].to_vec();
        let share = Share { digest: algo.hash(&solved), job, extranonce, solved, finder: 0, weight: 1.0 };
        assert_eq!(share.solves_block(), example["solves_block"], "{}", example["name"]);
        stage.request(LinkCommand::Submit(share));
        assert_eq!(peer.expect("mining.submit").await["params"], example["submit"]);
    }
}

#[tokio::test(start_paused = true)]
async fn every_recorded_reply_gives_its_verdict() {
    for reply in vectors::load("stratum")["submit_replies"].as_array().unwrap() {
        let mut stage = Stage::new(&["a"]);
        let (mut peer, job) = stage.mining("a").await;
        stage.submit(&job, 0);
        let mut line: Value = serde_json::from_str(reply["line"].as_str().unwrap()).unwrap();
        line["id"] = peer.expect("mining.submit").await["id"].clone();
        peer.send(line).await;
        match (reply["class"].as_str().unwrap(), stage.outcome().await) {
            ("accepted", outcome) => assert!(is_accepted(outcome)),
            ("stale", outcome) => assert!(matches!(outcome, Outcome::Stale(Some(_))), "{reply}"),
            (_, outcome) => assert!(matches!(outcome, Outcome::Rejected(reason) if !reason.is_empty()), "{reply}"),
        }
    }
}
