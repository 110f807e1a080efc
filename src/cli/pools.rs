//! The flags that describe pools. Their order matters: each attaches to the latest `-o`, or to the first if it
//! comes before any, and a new pool starts with the login and payout address of the one before.
//! A node's login may open its wallet, so only other nodes get it.

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::ccminer;
use crate::{
    algo::Algo,
    config::{Pool, PoolUrl, Profile, Protocol, Secret, Trust, address, values},
};

pub const HEADING: &str = "Pools";

/// The flags in the order in which they were typed.
#[derive(Clone, Default)]
pub struct Flags(Vec<(&'static Flag, String)>);

struct Flag {
    short: Option<char>,
    long: &'static str,
    value: &'static str,
    /// Left out of the help if empty.
    help: &'static str,
    set: fn(&mut Entry, &str) -> Result<()>,
}

/// A pool that is being put together.
#[derive(Default)]
struct Entry {
    url: Option<PoolUrl>,
    carried: Carried,
    trust: Option<Trust>,
    cookie: Option<std::path::PathBuf>,
    agent: Option<String>,
    algo: Option<Algo>,
    disabled: bool,
}

/// What a pool hands on to the next.
#[derive(Clone, Default)]
struct Carried {
    user: String,
    pass: Option<Secret>,
    payout: Option<String>,
}

const fn flag(
    short: Option<char>,
    long: &'static str,
    value: &'static str,
    help: &'static str,
    set: fn(&mut Entry, &str) -> Result<()>,
) -> Flag {
    Flag { short, long, value, help, set }
}

static FLAGS: [Flag; 11] = [
    flag(Some('o'), "url", "URL", "A pool or node, in place of the file's; repeat it for fallbacks", |entry, typed| {
        let (url, login) = address::pool(typed)?;
        entry.url = Some(url);
        entry.log_in(login)
    }),
    flag(Some('u'), "user", "USER", "Wallet or account; {hostname} is filled in", |entry, typed| {
        values::user(typed).map(|user| entry.carried.user = user)
    }),
    flag(Some('p'), "pass", "PASS", "The password [default: x]", |entry, typed| {
        entry.carried.pass = Some(Secret::new(typed));
        Ok(())
    }),
    flag(None, "pass-env", "NAME", "Take the password from this environment variable", |entry, typed| {
        values::secret_from_env(typed).map(|pass| entry.carried.pass = Some(pass))
    }),
    flag(None, "payout", "ADDRESS", "On a node: the address that a found block pays", |entry, typed| {
        values::one_line(typed.trim()).map(|address| entry.carried.payout = Some(address.into()))
    }),
    flag(None, "cookie", "FILE", "On a node: its cookie file, in place of -u and -p", |entry, typed| {
        values::one_line(typed).map(|path| entry.cookie = Some(path.into()))
    }),
    flag(None, "fingerprint", "SHA256", "Trust only the certificate with this hash", |entry, typed| {
        values::fingerprint(typed).map(|trust| entry.trust = Some(trust))
    }),
    flag(None, "agent", "TEXT", "What the miner calls itself", |entry, typed| {
        values::one_line(typed).map(|agent| entry.agent = Some(agent.into()))
    }),
    flag(Some('O'), "userpass", "USER:PASS", "", |entry, typed| {
        ensure!(typed.contains(':'), "must be USER:PASS, with a colon");
        entry.log_in(address::login(typed))
    }),
    flag(None, "pool-algo", "ALGO", "", |entry, typed| ccminer::algo(typed).map(|algo| entry.algo = Some(algo))),
    flag(None, "pool-disabled", "1", "", |entry, typed| {
        entry.disabled = match typed.trim().to_ascii_lowercase().as_str() {
            "1" | "true" => true,
            "0" | "false" => false,
            _ => bail!("must be 1, 0, true or false"),
        };
        Ok(())
    }),
];

impl Flags {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One profile for each algorithm among the pools; `algo` is that of pools without their own.
    pub fn profiles(&self, algo: Option<Algo>) -> Result<Vec<Profile>> {
        let mut profiles: Vec<Profile> = Vec::new();
        for (entry, number) in self.entries()?.into_iter().zip(1..).filter(|(entry, _)| !entry.disabled) {
            let algo = entry.algo.or(algo);
            let pool = entry.into_pool().with_context(|| {
                format!("{} needs a pool: add -o URL, or set it in the config file", self.0[0].0.name())
            })?;
            let algo = algo.context("-o needs an algorithm: add -a ALGO, as in -a decred")?;
            pool.check(algo).with_context(|| format!("pool {number}"))?;
            match profiles.iter_mut().find(|profile| profile.algo == algo) {
                Some(profile) => profile.add(pool)?,
                None => profiles.push(Profile { name: algo.name().into(), algo, pools: vec![pool] }),
            }
        }
        ensure!(!profiles.is_empty(), "every pool is disabled; enable one");
        Ok(profiles)
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        let (mut entries, mut entry) = (Vec::new(), Entry::default());
        for (flag, typed) in &self.0 {
            if flag.long == "url" && entry.url.is_some() {
                entries.push(entry);
                let is_node = address::pool(typed).is_ok_and(|(url, _)| url.protocol == Protocol::Node);
                entry = Entry::after(&entries, is_node);
            }
            (flag.set)(&mut entry, typed).with_context(|| match entries.len() {
                0 => flag.name(),
                before => format!("pool {}: {}", before + 1, flag.name()),
            })?;
        }
        entries.push(entry);
        Ok(entries)
    }
}

impl Entry {
    fn after(earlier: &[Self], is_node: bool) -> Self {
        let is_pool = |entry: &&Self| entry.url.as_ref().is_some_and(|url| url.protocol == Protocol::Stratum);
        let giver = earlier.iter().rfind(|entry| is_node || is_pool(entry));
        let login = giver.map(|entry| entry.carried.clone()).unwrap_or_default();
        let payout = earlier.last().and_then(|entry| entry.carried.payout.clone());
        Self { carried: Carried { payout, ..login }, ..Self::default() }
    }

    fn log_in(&mut self, login: address::Login) -> Result<()> {
        if let Some(user) = login.user {
            self.carried.user = values::user(&user)?;
        }
        self.carried.pass = login.pass.or(self.carried.pass.take());
        Ok(())
    }

    fn into_pool(self) -> Option<Pool> {
        let (url, Carried { user, pass, payout }) = (self.url?, self.carried);
        let protocol = url.protocol;
        let usual = Pool::new(url, &user, Pool::usual_pass(protocol));
        Some(Pool {
            pass: pass.unwrap_or(usual.pass),
            trust: self.trust.unwrap_or(usual.trust),
            // A pool that backs up a node has no use for the address that it was handed.
            payout: payout.filter(|_| protocol == Protocol::Node),
            cookie: self.cookie,
            agent: self.agent,
            ..usual
        })
    }
}

impl Flag {
    fn name(&self) -> String {
        self.short.map_or_else(|| format!("--{}", self.long), |short| format!("-{short}/--{}", self.long))
    }

    fn arg(&self) -> Arg {
        let arg = Arg::new(self.long).long(self.long).short(self.short).value_name(self.value);
        let arg = arg.action(ArgAction::Append).help(self.help).help_heading(HEADING).hide(self.help.is_empty());
        match self.long {
            "pass" => arg.allow_hyphen_values(true),
            "pool-disabled" => arg.num_args(0..=1).default_missing_value("1"),
            _ => arg,
        }
    }
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(Flag::arg))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Vec::new();
        for flag in &FLAGS {
            let values = matches.get_many::<String>(flag.long).into_iter().flatten();
            let places = matches.indices_of(flag.long).into_iter().flatten();
            typed.extend(places.zip(values).map(|(place, value)| (place, (flag, value.clone()))));
        }
        typed.sort_by_key(|(place, _)| *place);
        Ok(Self(typed.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
