//! The manual's recipes, run as they are written but for the pools' addresses and the wallet.

use hashdeck::view::{feed::Command, snapshot::DeviceState::*};

use super::{program, until_ended};
use crate::{
    harness::{Running, poll},
    miner::Miner,
    standin::StandIn,
    steering::pool_of,
};

/// Writes the config under this heading, and starts a pool for each algorithm in it.
fn follow(rig: &StandIn, heading: &str) -> Vec<Running> {
    let (_, section) = include_str!("../../../docs/recipes.md").split_once(&format!("## {heading}\n")).unwrap();
    let config = section.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut config = config.replace("YOUR_WALLET", "wallet");
    let algos: Vec<String> =
        config.split("algo = \"").skip(1).map(|rest| rest.split('"').next().unwrap().into()).collect();
    let mut pools = Vec::new();
    for algo in algos {
        let (pool, address) = pool_of(&rig.home, &algo);
        config = config.replacen("YOUR_POOL:3333", &address, 1);
        pools.push(pool);
    }
    rig.home.write("config.toml", config);
    pools
}

fn power_limit(rig: &StandIn, card: usize) -> String {
    rig.notes(&format!("{card}.power_limit")).concat()
}

#[test]
fn a_gaming_pc() {
    let rig = StandIn::with_cards(1);
    let _pools = follow(&rig, "A gaming PC");
    let miner = Miner::start(&mut rig.hashdeck(""));
    miner.until_a_share_from(0);
    assert_eq!(power_limit(&rig, 0), "200000");

    let game = program(&rig, "Cyberpunk2077.exe");
    assert!(miner.until_states(&[Yielding]).devices[0].reason.contains("Cyberpunk2077.exe"));
    until_ended(&rig.notes("0.processes")[0]);
    poll(|| (power_limit(&rig, 0) == "300000").then_some(())).unwrap();
    assert!(miner.request("GET /health", "").contains("paused"));
    drop(game);
    miner.until_states(&[Mining]);
    assert_eq!(power_limit(&rig, 0), "200000");
}

#[test]
fn a_night_tariff() {
    let rig = StandIn::with_cards(1);
    let _pools = follow(&rig, "A night tariff");
    // A time zone in which it is now about this hour.
    let at = |hour: i8| {
        let west = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).hour() - hour;
        Miner::start(rig.hashdeck("").env("TZ", format!("ZONE{west}")))
    };
    let day = at(12).until_states(&[ScheduledOff]);
    assert_eq!((&*day.devices[0].reason, day.money.unwrap().price), ("until 23:00", Some(0.32)));
    assert_eq!(day.next_change.unwrap().profile, Some(0));

    let miner = at(2);
    miner.until_a_share_from(0);
    let night = miner.until_a_rate_from(0);
    assert_eq!((night.next_change.unwrap().profile, night.money.unwrap().price), (None, Some(0.12)));
    assert!(night.devices[0].per_day.unwrap().profit().is_some());
}

#[test]
fn a_mixed_rig() {
    let rig = StandIn::with_cards(3);
    let _pools = follow(&rig, "A mixed rig");
    super::script(&rig, "notify.sh", "echo $HASHDECK_EVENT >> events");
    let miner = Miner::start(&mut rig.hashdeck(""));
    miner.until_a_share_from(0);
    let snapshot = miner.until_a_share_from(2);
    assert_eq!(snapshot.devices.iter().map(|device| device.profile.unwrap()).collect::<Vec<_>>(), [0, 0, 1]);
    assert_eq!([0, 1, 2].map(|card| power_limit(&rig, card)), ["220000", "220000", "120000"]);

    // The first profile's limit goes with it.
    miner.command(Command::switch_all(1));
    poll(|| (power_limit(&rig, 0) == "300000").then_some(())).unwrap();
    rig.set("1.celsius", 72).set("2.celsius", 72);
    miner.until_states(&[Mining, Mining, TooHot]);
    poll(|| (rig.notes("events").len() == 2).then_some(())).unwrap();
}
