//! The miner's side of Stratum V1: subscribe, log in, then follow jobs and difficulties in whatever order they come.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    algo::{Algo, BIP320_MASK, ROLLED_VERSIONS, Target, Targets},
    protocol::{
        Job, Share,
        client::{Answer, ClientEvent, Failure, Retry},
        stratum::client::{ClientContext, ClientProtocol, OptionalRequest, Request},
        wire::{self, Cause, Malformed, Message, item},
    },
};

/// A pool that hangs up this soon after an optional request may have done so because of it.
const HANG_UP_WINDOW: Duration = Duration::from_secs(5);
const SUGGESTION_INTERVAL: Duration = Duration::from_secs(30);
const MAX_BORDERLINE_SHARES: usize = 1024;

/// How a miner reads and writes the params of one dialect of Stratum V1.
pub trait ClientDialect: Send + 'static {
    /// What the pool sets apart for one connection: bytes of the header or coinbase, or a prefix of the nonce.
    type Extranonce: Send;

    /// Reads the params of `mining.set_extranonce`.
    fn parse_extranonce(&self, params: &[Value]) -> Result<Self::Extranonce, Malformed>;

    /// Reads the params of `mining.notify`. A job that states its own target has that in [`Job::targets`], and the
    /// pool's `mining.set_difficulty` is ignored from then on.
    fn parse_notify(&self, algo: Algo, params: &[Value], extranonce: &Self::Extranonce) -> Result<Job, Malformed>;

    /// The params of `mining.submit`. `version_mask` is the connection's of the moment, or zero.
    fn submit_params(&self, user: &str, share: &Share, version_mask: u32) -> Value;

    /// The params of `mining.subscribe`.
    fn subscribe_params(&self, agent: &str) -> Value {
        json!([agent])
    }

    /// Reads the result of `mining.subscribe`, which is a list of one item or more.
    fn parse_subscription(&self, result: &[Value]) -> Result<Self::Extranonce, Malformed> {
        self.parse_extranonce(&result[1..])
    }

    /// The agent to try if the pool refuses ours.
    fn fallback_agent(&self) -> Option<&'static str> {
        None
    }

    /// Whether its pools can be sent `mining.suggest_difficulty`.
    fn takes_suggestions(&self) -> bool {
        true
    }

    /// Whether its pools state only the whole part of the difficulty by which they judge.
    fn rounds_difficulty_down(&self) -> bool {
        false
    }
}

/// One connection to a pool that speaks the dialect `D`.
pub struct V1Client<D: ClientDialect> {
    dialect: D,
    stage: Stage,
    /// The extranonce for the next job.
    extranonce: Option<D::Extranonce>,
    /// The newest target, once the pool has named one.
    target: Option<Target>,
    jobs_state_target: bool,
    /// The harder target that a rounded difficulty has been seen to stand for.
    true_target: Option<Target>,
    /// The scores of the unanswered shares that may miss it, by share id.
    borderline_shares: BTreeMap<u64, Target>,
    /// The version mask; none unless we asked for one and were not refused.
    version_mask: Option<u32>,
    /// The params of a job that came before the extranonce, with the target of that moment.
    early_job: Option<(Vec<Value>, Option<Target>)>,
    latest: Option<LatestJob>,
    /// The optional requests that are left out for now, and go out on this connection when their time has come.
    postponed: Vec<OptionalRequest>,
    /// The latest optional request and when it was sent, until the pool has been seen to survive it.
    risky_request: Option<(OptionalRequest, Instant)>,
    last_suggestion: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Subscribing,
    LoggingIn,
    Mining,
}

struct LatestJob {
    job: Job,
    /// The target that was in force when it came.
    target: Option<Target>,
    /// The target and version mask with which the link has it.
    reported: Option<(Target, u32)>,
}

impl<D: ClientDialect> ClientProtocol for V1Client<D> {
    fn on_message(&mut self, message: Message, context: &mut ClientContext) -> Result<(), Failure> {
        match &message.method {
            Some(method) => self.on_call(method, &message, context)?,
            None => self.on_answer(&message, context)?,
        }
        self.report_job(context);
        Ok(())
    }

    fn submit(&mut self, share_id: u64, share: &Share, context: &mut ClientContext) {
        let version_mask = share.job.rollable(self.version_mask.unwrap_or(0));
        // A new mask holds at once, so the pool would hash another version than we did.
        if share.rolled_bits() & !version_mask != 0 {
            return context.report(ClientEvent::Answer { share_id, answer: Answer::Stale(None) });
        }
        self.note_if_borderline(share_id, share, context);
        let params = self.dialect.submit_params(&context.pool.user, share, version_mask);
        context.request(Request::Share { share_id }, |id| wire::call(id, "mining.submit", params));
    }

    fn on_hang_up(&mut self, how: &str, context: &mut ClientContext) -> Failure {
        if let Some((request, sent)) = self.risky_request
            && context.now < sent + HANG_UP_WINDOW
        {
            if let Some(trying_again) = context.quirks.hung_up_after(request, how, context.now) {
                return trying_again;
            }
        } else if self.stage == Stage::Subscribing {
            // It hangs up without that request too, and version rolling is worth asking for again.
            context.quirks.forget_hang_ups(OptionalRequest::Configure);
        }
        match self.stage {
            Stage::Subscribing => self.try_fallback_agent(how, context).unwrap_or_else(|| context.hung_up_at_once(how)),
            Stage::LoggingIn => context.hung_up_at_login(how),
            Stage::Mining => Failure::transient(how),
        }
    }

    fn suggest_target(&mut self, target: Target, context: &mut ClientContext) {
        let is_understood = self.dialect.takes_suggestions() || context.is_farm_server;
        let is_due = self.last_suggestion.is_none_or(|last| last + SUGGESTION_INTERVAL <= context.now);
        if is_understood && is_due && self.stage == Stage::Mining {
            self.last_suggestion = Some(context.now);
            let difficulty = context.algo.difficulty_of(target) / context.pool.difficulty_multiplier;
            // Some pools read only whole numbers.
            let difficulty = if difficulty < 1.0 { json!(difficulty) } else { json!(difficulty.ceil() as u64) };
            self.send_optional(OptionalRequest::SuggestDifficulty, json!([difficulty]), context);
        }
    }

    fn on_wake(&mut self, context: &mut ClientContext) -> Result<(), Failure> {
        for request in std::mem::take(&mut self.postponed) {
            self.send_or_postpone(request, context);
        }
        Ok(())
    }
}

impl<D: ClientDialect> V1Client<D> {
    /// Sends the subscribe.
    pub fn start(dialect: D, context: &mut ClientContext) -> Box<dyn ClientProtocol> {
        let mut client = Self {
            dialect,
            stage: Stage::Subscribing,
            extranonce: None,
            target: None,
            jobs_state_target: false,
            true_target: None,
            borderline_shares: BTreeMap::new(),
            version_mask: None,
            early_job: None,
            latest: None,
            postponed: Vec::new(),
            risky_request: None,
            last_suggestion: None,
        };
        if context.algo.rolls_versions() && context.pool.version_rolling {
            client.send_or_postpone(OptionalRequest::Configure, context);
        }
        let params = client.dialect.subscribe_params(client.agent(context));
        context.request(Request::Subscribe, |id| wire::call(id, "mining.subscribe", params));
        context.wait_for("waiting for an answer to the subscribe");
        Box::new(client)
    }

    /// Sends one of the two requests that a connection makes once, or arranges to when the pool may be sent it again.
    fn send_or_postpone(&mut self, request: OptionalRequest, context: &mut ClientContext) {
        if let Some(end) = context.quirks.omitted_until(request, context.now) {
            self.postponed.push(request);
            context.wake_at = Some(end.min(context.wake_at.unwrap_or(end)));
        } else if request == OptionalRequest::Configure {
            let options = json!({
                "version-rolling.mask": wire::digits(BIP320_MASK),
                "version-rolling.min-bit-count": ROLLED_VERSIONS.ilog2(),
            });
            self.version_mask = Some(0);
            self.send_optional(request, json!([["version-rolling"], options]), context);
        } else {
            self.send_optional(request, json!([]), context);
        }
    }

    /// Sends an optional request, unless this pool has lately hung up on it. Nothing waits for its answer.
    fn send_optional(&mut self, request: OptionalRequest, params: Value, context: &mut ClientContext) {
        if context.quirks.omitted_until(request, context.now).is_none() {
            context.request(Request::Optional(request), |id| wire::call(id, request.method(), params));
            self.risky_request = Some((request, context.now));
        }
    }

    /// Notes that the pool has granted an optional request.
    fn survived(&mut self, request: OptionalRequest, context: &mut ClientContext) {
        context.quirks.forget_hang_ups(request);
        self.risky_request.take_if(|(risky, _)| *risky == request);
    }

    fn on_answer(&mut self, answer: &Message, context: &mut ClientContext) -> Result<(), Failure> {
        match context.take_request(answer) {
            Some(Request::Subscribe) => self.on_subscription(answer, context)?,
            Some(Request::Login) => {
                context.on_login_answer(answer.login_refusal())?;
                self.stage = Stage::Mining;
                context.quirks.logged_in();
                context.wait_for("logged in, and waiting for a job");
                if context.pool.extranonce_subscribe {
                    self.send_or_postpone(OptionalRequest::ExtranonceSubscribe, context);
                }
            }
            Some(Request::Optional(OptionalRequest::Configure)) => {
                let mask = granted_mask(&answer.result["version-rolling.mask"]).or(self.version_mask);
                self.version_mask = if answer.result["version-rolling"] == true { mask } else { None };
                if self.version_mask.is_some() {
                    self.survived(OptionalRequest::Configure, context);
                }
            }
            Some(Request::Optional(request)) if answer.refusal().is_none() => self.survived(request, context),
            Some(Request::Share { share_id }) => match (self.borderline_shares.remove(&share_id), answer.refusal()) {
                (Some(score), Some(refusal)) if refusal.cause == Cause::LowDifficulty => {
                    self.on_borderline_refusal(share_id, score, context);
                }
                (_, refusal) => context.on_share_answer(share_id, refusal)?,
            },
            _ => {}
        }
        Ok(())
    }

    /// Remembers a share whose difficulty has the same whole part as the pool's rounded one.
    fn note_if_borderline(&mut self, share_id: u64, share: &Share, context: &ClientContext) {
        let Some(target) = self.target.filter(|_| self.dialect.rounds_difficulty_down()) else { return };
        let [stated, reached] = [context.algo.difficulty_of(target), share.digest.difficulty()]
            .map(|it| it / context.pool.difficulty_multiplier);
        let is_whole = (stated / stated.round() - 1.0).abs() < 1e-9;
        let is_borderline = is_whole && (stated..stated + 1.0).contains(&reached);
        if is_borderline && self.borderline_shares.len() < MAX_BORDERLINE_SHARES {
            self.borderline_shares.insert(share_id, share.digest.score(0));
        }
    }

    /// The pool's true difficulty is above this share's, so no weaker one is worth sending.
    fn on_borderline_refusal(&mut self, share_id: u64, score: Target, context: &mut ClientContext) {
        if self.true_target.is_none() {
            context.info(
                "it states its difficulty rounded down, so it refuses a few shares until hashdeck has found the true \
                 one; that costs nothing",
            );
        }
        self.true_target = Some(score.min(self.true_target.unwrap_or(score)));
        context.report(ClientEvent::Answer { share_id, answer: Answer::RoundedDifficulty });
    }

    fn on_subscription(&mut self, answer: &Message, context: &mut ClientContext) -> Result<(), Failure> {
        let Some(result) = answer.result.as_array().filter(|result| !result.is_empty() && answer.error.is_null())
        else {
            let mut why = "it gave no extranonce".into();
            if let Some(refusal) = answer.refusal() {
                context.check_available(&refusal)?;
                why = context.safe_text(&refusal.text);
            }
            let refused = format!("it refused the subscribe as {} ({why})", self.agent(context));
            let advice = format!("{refused}; if it admits only certain miners, set the pool's agent");
            return Err(self.try_fallback_agent(&refused, context).unwrap_or(Failure::persistent(advice)));
        };
        if let Some((request, _)) = self.risky_request.take() {
            context.quirks.forget_hang_ups(request);
        }
        self.extranonce = Some(self.dialect.parse_subscription(result).map_err(unusable_extranonce)?);
        context.dialect_confirmed = true;
        let params = json!([context.pool.user, context.pool.pass.expose()]);
        context.request(Request::Login, |id| wire::call(id, "mining.authorize", params));
        context.wait_for("waiting for an answer to the login");
        self.stage = Stage::LoggingIn;
        if let Some((params, target)) = self.early_job.take() {
            self.on_notify(&params, target, context);
        }
        Ok(())
    }

    fn on_call(&mut self, method: &str, call: &Message, context: &mut ClientContext) -> Result<(), Failure> {
        let (params, first) = (&call.params, item(&call.params, 0));
        match method {
            "mining.notify" => self.on_notify(params, self.target, context),
            "mining.set_difficulty" if self.jobs_state_target => {}
            "mining.set_difficulty" => {
                let difficulty = first.as_f64().or_else(|| first.as_str()?.parse().ok());
                let multiplier = context.pool.difficulty_multiplier;
                match difficulty.and_then(|difficulty| context.algo.target_of(difficulty * multiplier)) {
                    Some(target) => self.set_target(target),
                    None => context.warn("ignored a difficulty that is not a positive number"),
                }
            }
            "mining.set_target" => match wire::array(first, "the target") {
                Ok(bytes) if bytes != [0; 32] => self.set_target(Target::from_be_bytes(bytes)),
                _ => context.warn("ignored a target that is zero or not 64 hex digits"),
            },
            "mining.set_extranonce" => {
                self.extranonce = Some(self.dialect.parse_extranonce(params).map_err(unusable_extranonce)?);
            }
            "mining.set_version_mask" => {
                self.version_mask = self.version_mask.map(|old| granted_mask(first).unwrap_or(old));
            }
            "client.reconnect" => match context.quirks.redirect(params, &context.pool) {
                Ok(leaving) => return Err(leaving),
                Err(ignored) => context.warn(&ignored),
            },
            // Some pools hang up on an answer that they did not ask for.
            _ if call.id.is_null() => {}
            "client.get_version" => context.write(&wire::answer(&call.id, self.agent(context).into())),
            "mining.ping" => context.write(&wire::answer(&call.id, "pong".into())),
            _ => context.write(&wire::refuse(&call.id, wire::METHOD_NOT_FOUND, "Method not found")),
        }
        Ok(())
    }

    fn set_target(&mut self, target: Target) {
        if self.target != Some(target) {
            self.true_target = None;
            self.borderline_shares.clear();
        }
        self.target = Some(target);
        // A job that came before any difficulty takes the first one.
        if let Some(latest) = &mut self.latest {
            latest.target.get_or_insert(target);
        }
    }

    /// Takes a job. `target` is the one that was in force when it came.
    fn on_notify(&mut self, params: &[Value], target: Option<Target>, context: &mut ClientContext) {
        let Some(extranonce) = &self.extranonce else {
            self.early_job = Some((params.to_vec(), target));
            return;
        };
        match self.dialect.parse_notify(context.algo, params, extranonce) {
            Ok(job) => {
                let stated = job.targets.0[Targets::MAIN];
                self.jobs_state_target = stated.is_some();
                self.target = stated.or(self.target);
                self.latest = Some(LatestJob { job, target: stated.or(target).or(self.target), reported: None });
            }
            // In every dialect a job's only boolean is its clean flag, which voids the jobs before.
            Err(malformed) if params.contains(&Value::Bool(true)) => {
                self.latest = None;
                context.refuse_job(&malformed);
            }
            Err(malformed) => context.ignore_job(&malformed),
        }
    }

    /// Tells the link of the latest job if it is new, or if its target or version mask has changed.
    fn report_job(&mut self, context: &mut ClientContext) {
        let (Some(latest), Stage::Mining) = (&mut self.latest, self.stage) else { return };
        let algo = context.algo;
        let difficulty_1 = || algo.target_of(context.pool.difficulty_multiplier).unwrap_or(algo.spec().difficulty_1);
        let target =
            latest.target.into_iter().chain(self.target).chain(self.true_target).min().unwrap_or_else(difficulty_1);
        let version_mask = latest.job.rollable(self.version_mask.unwrap_or(0));
        if latest.reported != Some((target, version_mask)) {
            latest.reported = Some((target, version_mask));
            context.report_job(Job { targets: Targets::single(target), version_mask, ..latest.job.clone() });
            latest.job.clean = false;
        }
    }

    fn agent<'a>(&self, context: &'a ClientContext) -> &'a str {
        match self.dialect.fallback_agent() {
            Some(fallback) if context.quirks.refused_agent => fallback,
            _ => context.agent(),
        }
    }

    /// Arranges one more subscribe under the dialect's fallback agent, unless the user chose the agent.
    fn try_fallback_agent(&self, what_happened: &str, context: &mut ClientContext) -> Option<Failure> {
        let agent = self.dialect.fallback_agent()?;
        if context.pool.agent.is_some() || context.quirks.refused_agent {
            return None;
        }
        context.quirks.refused_agent = true;
        let reason = format!("{what_happened}; trying again with the agent {agent}");
        Some(Failure { reason, retry: Retry::Differently(Duration::ZERO) })
    }
}

fn unusable_extranonce(why: Malformed) -> Failure {
    Failure::persistent(format!("its extranonce is unusable: {why}; is this pool for another algorithm?"))
}

/// The bits that the pool grants, of those that we asked for.
fn granted_mask(value: &Value) -> Option<u32> {
    wire::mask(value).map(|mask| mask & BIP320_MASK)
}
