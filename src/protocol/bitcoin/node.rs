//! Solo mining on a node of an 80-byte chain, through `getblocktemplate` (BIP 22 and 23).

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    BITS, Bitcoin,
    block::{BlockTemplate, Body, Hex, MinerPart, OFFERED_RULES},
    template_of,
};
use crate::{
    algo::{BIP320_MASK, Target, Targets},
    protocol::{
        Job, Share,
        client::{Answer, ClientEvent},
        field,
        node::{JobDebounce, MIN_POLL_INTERVAL, Node, NodeError, NodeProtocol, Rpc, unique_mark},
        set_field,
        wire::Malformed,
    },
};

const GET_TEMPLATE: &str = "getblocktemplate";
/// How often to ask without a long poll that works.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A long poll that is given up still holds one of the node's few RPC threads, so that should be rare.
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(3600);
/// The size of the extranonce: enough for a farm server to split among its rigs.
const EXTRANONCE_BYTES: usize = 8;

impl NodeProtocol for Bitcoin {
    fn follow<'a>(&'a self, node: &'a Node) -> BoxFuture<'a, Result<Infallible, NodeError>> {
        Box::pin(follow(node))
    }

    fn submission(&self, share: &Share) -> Result<Value, NodeError> {
        Ok(json!([block(&share.job, &share.solved, &share.extranonce)?]))
    }

    fn submit<'a>(&self, rpc: &'a Rpc, params: &'a Value) -> BoxFuture<'a, Result<Answer, NodeError>> {
        Box::pin(
            async move { answer_to_block(rpc, rpc.call_nullable::<String>("submitblock", params).await?.as_deref()) },
        )
    }

    fn has_block_headers(&self) -> bool {
        true
    }
}

/// What a result of `submitblock` means.
pub fn answer_to_block(rpc: &Rpc, result: Option<&str>) -> Result<Answer, NodeError> {
    Ok(match result.map(reason) {
        // Only we have this block, so a duplicate is an earlier try whose answer was lost.
        None | Some("duplicate") => Answer::Accepted,
        Some(words @ ("inconclusive" | "duplicate-inconclusive" | "stale-prevblk")) => {
            Answer::Stale(Some(words.into()))
        }
        Some("prev-blk-not-found") => return Err(NodeError::Unready("it lacks the block before ours".into())),
        Some(refusal) => Answer::Rejected(rpc.safe_text(refusal)),
    })
}

async fn follow(node: &Node) -> Result<Infallible, NodeError> {
    let missing = || NodeError::Unusable("solo mining needs an address to pay: set this pool's payout".into());
    let payout_script = script_of(node, node.pool.payout.as_deref().ok_or_else(missing)?).await?;
    let mut builder = JobBuilder { node, payout_script, version_mask: 0 };
    let mut template = poll(node).await?;
    let mut debounce = JobDebounce::after(Some(template.previous()));
    let mut long_poll_id = template.longpollid.take();
    let mut job = builder.first_job(template).await?;
    node.report_job(job.clone()).await;
    warn_of_another_algorithm(node, &job).await;
    let mut long_poll = Box::pin(wait_for_template(node, long_poll_id.clone(), Duration::ZERO));
    let mut long_poll_missed_a_block = false;
    loop {
        // Beside a long poll that works, polling only brings new fees and a new time.
        let pause = if long_poll_id.is_some() && !long_poll_missed_a_block {
            debounce.time_to_refresh()
        } else {
            POLL_INTERVAL
        };
        let (answer, long_poll_ended) = tokio::select! {
            answer = &mut long_poll => (answer, true),
            () = node.wait_to_poll(pause) => (None, false),
        };
        // A plain poll stands in for a long one that failed, or whose answer is older than our job.
        let mut template = match answer.filter(|answer| Some(answer.height.into()) >= job.height) {
            Some(answer) => answer,
            None => poll(node).await?,
        };
        let is_new_tip = Some(template.previous()) != job.previous;
        long_poll_id = template.longpollid.take();
        if debounce.admit(template.previous()) {
            job = builder.job(template).await?;
            node.report_job(job.clone()).await;
        }
        if is_new_tip {
            long_poll_missed_a_block = !long_poll_ended;
        }
        // One that has missed a block may hang on a dead connection.
        if long_poll_ended || is_new_tip {
            let delay = if is_new_tip { MIN_POLL_INTERVAL } else { POLL_INTERVAL };
            long_poll = Box::pin(wait_for_template(node, long_poll_id.clone(), delay));
        }
        // What a chain demands of a coinbase can change with the height. Mining goes on meanwhile.
        if is_new_tip {
            propose(node, &job).await?;
        }
    }
}

/// Makes jobs of a node's templates. Each job has its block's [`Body`] attached.
struct JobBuilder<'a> {
    node: &'a Node,
    payout_script: Vec<u8>,
    /// The version bits that the node lets us roll.
    version_mask: u32,
}

impl JobBuilder<'_> {
    /// The first job, once the node has said that it would take such a block. It rolls versions if it takes those.
    async fn first_job(&mut self, template: BlockTemplate) -> Result<Job, NodeError> {
        let job = self.job(template).await?;
        if self.node.algo.rolls_versions() && self.node.pool.version_rolling {
            let rolled = Job { version_mask: rollable(&job, BIP320_MASK), ..job.clone() };
            match propose(self.node, &rolled).await {
                Ok(()) => {
                    self.version_mask = rolled.version_mask;
                    return Ok(rolled);
                }
                Err(passing @ (NodeError::Transport(_) | NodeError::Unready(_))) => return Err(passing),
                Err(_) => {}
            }
        }
        propose(self.node, &job).await?;
        Ok(job)
    }

    async fn job(&self, template: BlockTemplate) -> Result<Job, NodeError> {
        let payee_script = match &*template.payee {
            "" => None,
            payee => Some(script_of(self.node, payee).await?),
        };
        let unique = unique_mark();
        // One push holds both, so that the script parses whatever the extranonce is.
        let mark = [&[(unique.len() + EXTRANONCE_BYTES) as u8], &unique[..]].concat();
        let payout_script = &self.payout_script;
        let (header, body) = template.assemble(MinerPart {
            payout_script,
            payee_script,
            mark: &mark,
            extranonce_bytes: EXTRANONCE_BYTES,
        })?;
        let job = super::job(self.node.algo, hex::encode(&unique[..4]), header);
        let target = job.block.ok_or_else(|| Malformed::new("its bits are no target"))?;
        let version_mask = rollable(&job, self.version_mask);
        Ok(Job { targets: Targets::single(target), version_mask, attachment: Some(Arc::new(body)), ..job })
    }
}

/// `mask`, if the job's version is a BIP 9 bit field that leaves those bits free. Otherwise zero.
fn rollable(job: &Job, mask: u32) -> u32 {
    if template_of(job).version >> 29 == 1 { job.rollable(mask) } else { 0 }
}

/// The whole block of a header on this job, in hex.
fn block(job: &Job, header: &[u8], extranonce: &[u8]) -> Result<String, NodeError> {
    let body = job.attachment.as_ref().and_then(|attachment| attachment.downcast_ref::<Body>());
    let body = body.ok_or_else(|| NodeError::Unusable("its job is not this node's".into()))?;
    Ok(body.block(header, template_of(job).coinbase(extranonce)))
}

/// BIP 22's word for why a block is refused, without what bcoin puts before it.
fn reason(result: &str) -> &str {
    result.strip_prefix("rejected: ").unwrap_or(result)
}

async fn poll(node: &Node) -> Result<BlockTemplate, NodeError> {
    let asked = Instant::now();
    let template = node.rpc.call(GET_TEMPLATE, &json!([{ "rules": OFFERED_RULES }])).await?;
    node.events.send(ClientEvent::Latency(asked.elapsed())).await;
    Ok(template)
}

/// The long poll. It never ends on a node that has none, and gives nothing if it fails.
async fn wait_for_template(node: &Node, id: Option<String>, delay: Duration) -> Option<BlockTemplate> {
    let Some(id) = id else { return std::future::pending().await };
    sleep(delay).await;
    let params = json!([{ "rules": OFFERED_RULES, "longpollid": id }]);
    node.rpc.call_within(LONG_POLL_TIMEOUT, GET_TEMPLATE, &params).await.ok().flatten()
}

/// Has the node check an unsolved block in everything but its proof of work.
async fn propose(node: &Node, job: &Job) -> Result<(), NodeError> {
    let extranonce = [0; EXTRANONCE_BYTES];
    let mut header = job.template.header(&extranonce);
    set_field(&mut header, 0, template_of(job).version | job.version_mask);
    let block = block(job, &header, &extranonce)?;
    let params = json!([{ "mode": "proposal", "data": block, "rules": OFFERED_RULES }]);
    match node.rpc.call_nullable::<String>(GET_TEMPLATE, &params).await?.as_deref().map(reason) {
        // The tip has moved since the template; the next one is proposed in its turn.
        None | Some("inconclusive-not-best-prevblk") => Ok(()),
        Some(refusal) => Err(NodeError::Unusable(format!(
            "the node would refuse our blocks ({}); this chain wants something that hashdeck cannot build, so mine it \
             through a pool",
            node.rpc.safe_text(refusal)
        ))),
    }
}

/// The output script of an address. Asking the node spares us every chain's address formats, and catches an address
/// of another network.
async fn script_of(node: &Node, address: &str) -> Result<Vec<u8>, NodeError> {
    #[derive(Deserialize)]
    struct Validation {
        isvalid: bool,
        #[serde(rename = "scriptPubKey")]
        script: Option<Hex<Vec<u8>>>,
    }
    let Validation { isvalid, script } = node.rpc.call("validateaddress", &json!([address])).await?;
    let fault = if isvalid { "gives no script for" } else { "does not know" };
    // An empty script would give the reward to anybody.
    script.map(|script| script.0).filter(|script| isvalid && !script.is_empty()).ok_or_else(|| {
        let address = node.rpc.safe_text(address);
        NodeError::Unusable(format!(
            "the node {fault} the address \"{address}\"; check it, and that it is for this network"
        ))
    })
}

/// Warns if the chain's latest block was not mined with our algorithm, which a proposal cannot tell. It is no error,
/// because merged mining and proof of stake also leave blocks whose own hash meets no target.
async fn warn_of_another_algorithm(node: &Node, job: &Job) {
    let Some(mut tip) = job.previous else { return };
    tip.reverse();
    let params = json!([hex::encode(tip), false]);
    if let Ok(Hex::<Vec<u8>>(header)) = node.rpc.call("getblockheader", &params).await
        && header.len() == node.algo.header_format().header_bytes()
        && Target::from_bits(field(&header, BITS)).is_some_and(|target| job.hash(&header).score(0) > target)
    {
        tracing::warn!("{}: its latest block was not mined with {}; check the algorithm", node.rpc.url, node.algo);
    }
}
