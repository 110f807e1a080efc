//! Solo mining on an Ergo node, through its REST API. ErgoStratumProxy offers the same API in front of a pool.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Ergo, job, parse_prefix};
use crate::{
    algo::{Algo, HeaderFormat, Targets},
    protocol::{
        Job, Share,
        client::{Answer, ClientEvent},
        node::{Node, NodeError, NodeProtocol, Rpc, TIMEOUT},
    },
};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long a solution waits to learn whether the node is still at its height.
const HEIGHT_CHECK_TIMEOUT: Duration = Duration::from_millis(500);

/// The answer to `GET /mining/candidate`.
#[derive(Deserialize)]
pub struct Candidate {
    #[serde(default)]
    msg: Value,
    /// The target, which is too long for a JSON reader's numbers.
    b: Option<Box<RawValue>>,
    #[serde(default, alias = "height")]
    h: Value,
    /// Only the proxy has these two.
    #[serde(default, rename = "extraNonce1")]
    extranonce1: Value,
    #[serde(default, rename = "extraNonce2Size")]
    extranonce2_size: Value,
}

impl NodeProtocol for Ergo {
    fn follow<'a>(&'a self, node: &'a Node) -> BoxFuture<'a, Result<Infallible, NodeError>> {
        Box::pin(poll(node))
    }

    fn submission(&self, share: &Share) -> Result<Value, NodeError> {
        Ok(json!({ "n": hex::encode(&share.solved[HeaderFormat::Hashed.nonce_bytes()]), "h": share.job.height }))
    }

    fn submit<'a>(&self, rpc: &'a Rpc, submission: &'a Value) -> BoxFuture<'a, Result<Answer, NodeError>> {
        Box::pin(submit(rpc, submission))
    }
}

impl Candidate {
    pub fn into_job(self, algo: Algo) -> Result<Job, NodeError> {
        if self.msg.is_null() {
            return Err(NodeError::Unready("it has no candidate".into()));
        }
        let target = self.b.as_ref().map_or("", |text| text.get().trim_matches('"'));
        let mut job = job(algo, String::new(), &self.h, &self.msg, target)?;
        job.id = hex::encode(&job.template.header(&[])[..4]);
        job.name = job.id.clone();
        if self.extranonce1.is_null() {
            job.block = job.targets.0[Targets::MAIN];
        } else {
            job.nonces = parse_prefix(&self.extranonce1, &self.extranonce2_size)?.0;
        }
        Ok(job)
    }
}

async fn poll(node: &Node) -> Result<Infallible, NodeError> {
    let mut reported: Option<Job> = None;
    loop {
        let asked = Instant::now();
        let job = candidate(&node.rpc, TIMEOUT).await?.into_job(node.algo)?;
        if !reported.as_ref().is_some_and(|old| old.has_same_headers(&job) && old.targets == job.targets) {
            let clean = reported.replace(job.clone()).is_none_or(|old| old.height != job.height);
            node.events.send(ClientEvent::Latency(asked.elapsed())).await;
            node.report_job(Job { clean, ..job }).await;
        }
        node.wait_to_poll(POLL_INTERVAL).await;
    }
}

async fn candidate(rpc: &Rpc, timeout: Duration) -> Result<Candidate, NodeError> {
    let (status, body) = rpc.request(timeout, |client| client.get(url(rpc, "candidate"))).await?;
    match (status, error_detail(rpc, &body)) {
        (StatusCode::OK, _) => serde_json::from_slice(&body)
            .map_err(|_| NodeError::Unusable("the answer to /mining/candidate is not that of an Ergo node".into())),
        (StatusCode::INTERNAL_SERVER_ERROR, Some(detail)) => Err(NodeError::Unready(detail)),
        (StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _) => Err(NodeError::Unusable(format!(
            "/mining/candidate answered {status}; check the port, and that the node has ergo.node.mining = true"
        ))),
        _ => Err(rpc.http_failure(status)),
    }
}

/// A solution names no candidate, and one that fits none makes the node drop the candidates that every rig works on.
/// So one for another height than the node's, as a saved block mostly is, is not posted.
async fn submit(rpc: &Rpc, submission: &Value) -> Result<Answer, NodeError> {
    let current = candidate(rpc, HEIGHT_CHECK_TIMEOUT).await;
    if current.is_ok_and(|current| current.h.is_u64() && current.h != submission["h"]) {
        return Ok(Answer::Stale(None));
    }
    let solution = json!({ "n": submission["n"] });
    let (status, body) = rpc.request(TIMEOUT, |client| client.post(url(rpc, "solution")).json(&solution)).await?;
    match error_detail(rpc, &body) {
        _ if status.is_success() => Ok(Answer::Accepted),
        Some(detail) if detail.contains("already solved") => Ok(Answer::Stale(Some(detail))),
        Some(detail) if detail.contains("not started") => Err(NodeError::Unready(detail)),
        Some(detail) => Ok(Answer::Rejected(detail)),
        None => Err(rpc.http_failure(status)),
    }
}

fn url(rpc: &Rpc, call: &str) -> String {
    format!("{}/mining/{call}", rpc.url.expose().trim_end_matches('/'))
}

/// The node's own words in an error's body, safe to show.
fn error_detail(rpc: &Rpc, body: &[u8]) -> Option<String> {
    let error: Value = serde_json::from_slice(body).ok()?;
    Some(rpc.safe_text(error["detail"].as_str().or(error["reason"].as_str())?))
}
