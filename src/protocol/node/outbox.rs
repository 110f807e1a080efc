//! Gets each found block to its node, whatever happens to the connection or the process.
//!
//! A block is written to disk and sent at the same time, neither waiting for the other. It is sent again until
//! the node accepts or refuses it. A file that is left over is sent at the next connection to the same node.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::Deserialize;
use serde_json::json;
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep},
};

use super::{
    NodeError, NodeProtocol, Rpc, lock,
    saved::{self, SavedBlock, Submission},
    siblings::SiblingBlocks,
};
use crate::{
    algo::Algo,
    protocol::{
        Share,
        client::{Answer, ClientEvent, EventSender},
    },
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(5);
/// How long a block is sent again. By then the chain has moved on, but the file still waits for the next connection.
const RESEND_TIME: Duration = Duration::from_secs(3600);

/// The blocks on their way to a node. There is one for each node and algorithm, for the life of the process.
pub struct Outbox {
    folder: PathBuf,
    algo: Algo,
    protocol: &'static dyn NodeProtocol,
    /// The latest connection's client, so that a block on its way follows a change of login, certificate or proxy.
    rpc: Mutex<Arc<Rpc>>,
    /// The latest connection's way to its link, which counts the saved blocks that are accepted.
    events: Mutex<EventSender>,
    siblings: SiblingBlocks,
    /// Files that need no look: those being sent, and those that are not for this node.
    seen: Mutex<HashSet<PathBuf>>,
}

impl Outbox {
    /// This node's outbox. It starts to send what earlier connections and processes left.
    pub fn open(
        state_dir: &Path,
        algo: Algo,
        protocol: &'static dyn NodeProtocol,
        rpc: Arc<Rpc>,
        events: EventSender,
    ) -> Arc<Self> {
        static OUTBOXES: Mutex<Vec<Arc<Outbox>>> = Mutex::new(Vec::new());
        let (mut outboxes, folder) = (lock(&OUTBOXES), saved::folder(state_dir));
        let known =
            outboxes.iter().find(|it| it.folder == folder && it.algo == algo && it.rpc().url == rpc.url).cloned();
        let outbox = known.unwrap_or_else(|| {
            let outbox = Arc::new(Self {
                folder,
                algo,
                protocol,
                rpc: Mutex::new(rpc.clone()),
                events: Mutex::new(events.clone()),
                siblings: SiblingBlocks::default(),
                seen: Mutex::default(),
            });
            outboxes.push(outbox.clone());
            outbox
        });
        *lock(&outbox.rpc) = rpc;
        *lock(&outbox.events) = events;
        let scanning = outbox.clone();
        spawn_blocking(move || scanning.resend_saved());
        outbox
    }

    /// Saves a block and sends it until the node decides, unless another of ours has its place in the chain.
    pub async fn deliver(self: &Arc<Self>, share: &Share) -> Answer {
        // Where a job shows no parent, its one header stands for that. A second find on it may still win an uncle's or
        // a fruit's reward.
        let parent = share.job.previous.unwrap_or(share.solved.as_chunks().0[0]);
        self.siblings.in_turn(parent, share.job.previous.is_some(), self.save_and_send(share)).await
    }

    async fn save_and_send(self: &Arc<Self>, share: &Share) -> Answer {
        let params = match self.protocol.submission(share) {
            Ok(params) => params,
            Err(error) => return Answer::Lost(error.to_string()),
        };
        let submission = Submission { algo: self.algo, params };
        let block = Arc::new(SavedBlock::new(self.rpc().url.expose(), share.block_id(), share.job.height, submission));
        let path = self.folder.join(format!("{}.json", block.hash));
        lock(&self.seen).insert(path.clone());
        let saving = spawn_blocking({
            let (block, path) = (block.clone(), path.clone());
            move || {
                if let Err(error) = block.write(&path) {
                    tracing::warn!("cannot save {}: {error}; the block is sent all the same", path.display());
                }
            }
        });
        let answer = match self.send(&block).await {
            Ok(answer) => answer,
            Err(error) => {
                tracing::warn!("{}: {} is not delivered yet ({error}); trying on", block.shown_node(), name(&block));
                let answer = self.resend(&block).await;
                if answer != Answer::Accepted && !self.protocol.has_block_headers() {
                    tracing::warn!("the node may have taken {} at the first try; look at its chain", name(&block));
                }
                answer
            }
        };
        log_answer(&block, &answer);
        let (outbox, final_answer) = (self.clone(), answer.clone());
        tokio::spawn(async move {
            let _ = saving.await;
            outbox.tidy_file(path, final_answer);
        });
        answer
    }

    fn resend_saved(self: Arc<Self>) {
        for path in saved::list(&self.folder).into_iter().filter(|path| lock(&self.seen).insert(path.clone())) {
            let (file, url) = (path.display(), &self.rpc().url);
            match SavedBlock::read(&path) {
                Ok(mut block) if block.node == url.expose() && block.submission.algo == self.algo => {
                    block.hash = self.protocol.block_id_of(&block.submission.params).unwrap_or(block.hash);
                    tracing::info!("{url}: sending the saved {} again", name(&block));
                    let outbox = self.clone();
                    tokio::spawn(async move {
                        let answer = outbox.resend(&block).await;
                        log_answer(&block, &answer);
                        let events = lock(&outbox.events).clone();
                        outbox.tidy_file(path, answer.clone());
                        if answer == Answer::Accepted {
                            events.send(ClientEvent::SavedBlockAccepted(crate::text::clean(&block.hash))).await;
                        }
                    });
                }
                Ok(block) => {
                    tracing::info!(
                        "the saved block {file} waits for {} ({})",
                        block.shown_node(),
                        block.submission.algo
                    )
                }
                Err(error) => tracing::warn!("cannot read the saved block {file}: {error}; it is left as it is"),
            }
        }
    }

    /// Sends again and again until the node decides. The block counts as lost if it never does.
    async fn resend(&self, block: &SavedBlock) -> Answer {
        let (deadline, mut pause) = (Instant::now() + RESEND_TIME, FIRST_PAUSE);
        loop {
            match self.send(block).await {
                Ok(answer) => break answer,
                Err(error) if Instant::now() > deadline => break Answer::Lost(error.to_string()),
                Err(_) => sleep(pause).await,
            }
            pause = MAX_PAUSE.min(2 * pause);
        }
    }

    /// Tidies up the file, off the network threads.
    fn tidy_file(self: Arc<Self>, path: PathBuf, answer: Answer) {
        spawn_blocking(move || {
            match answer {
                // A file that stays is only sent once more, so a failure here needs no word.
                Answer::Accepted | Answer::Stale(_) => drop(std::fs::remove_file(&path)),
                Answer::Rejected(reason) | Answer::Throttled(reason) => {
                    if let Ok(kept) = saved::set_aside(&path) {
                        tracing::warn!("the node refused a block ({reason}); it is kept as {}", kept.display());
                    }
                }
                Answer::Lost(_) | Answer::RoundedDifficulty => {}
            }
            lock(&self.seen).remove(&path);
        });
    }

    /// Sends a block once, and holds the answer against the node's chain. Some nodes accept a block that they only put
    /// on a side chain, and refuse one that they have from an earlier try.
    async fn send(&self, block: &SavedBlock) -> Result<Answer, NodeError> {
        #[derive(Deserialize)]
        struct Header {
            confirmations: i64,
        }
        let rpc = self.rpc();
        let answer = super::send(self.protocol, &rpc, &block.submission.params).await?;
        if !self.protocol.has_block_headers() {
            return Ok(answer);
        }
        Ok(match (answer, rpc.call("getblockheader", &json!([block.hash, true])).await) {
            (Answer::Accepted, Ok(Header { confirmations: ..0 })) => Answer::Stale(None),
            (Answer::Rejected(_), Ok(Header { confirmations: 1.. })) => Answer::Accepted,
            (answer, _) => answer,
        })
    }

    fn rpc(&self) -> Arc<Rpc> {
        lock(&self.rpc).clone()
    }
}

/// Logs the node's answer, since the link that would give a verdict may be gone.
fn log_answer(block: &SavedBlock, answer: &Answer) {
    let (node, block) = (block.shown_node(), name(block));
    match answer {
        Answer::Accepted => tracing::info!("{node}: {block} was accepted"),
        Answer::Stale(_) => tracing::warn!("{node}: {block} arrived, but the node had moved on"),
        Answer::Lost(error) => tracing::error!("{node}: {block} is still not delivered: {error}"),
        Answer::Rejected(_) | Answer::Throttled(_) | Answer::RoundedDifficulty => {}
    }
}

fn name(block: &SavedBlock) -> String {
    block.height.map_or(format!("block {}", block.hash), |height| format!("block {height} ({})", block.hash))
}
