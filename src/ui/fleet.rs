//! The whole screen: one dashboard, or a table of many of which Enter opens one.

use crossterm::event::KeyCode;

use super::{
    dashboard::{Access, Dashboard, Effect, Page},
    health::Health,
    keys::{Action, Place, moved},
};

pub struct Fleet {
    pub rigs: Vec<Dashboard>,
    /// An index into `rigs`, so that it stays on its rig when the order changes. None is the top row.
    selected: Option<usize>,
    pub(super) help: bool,
    /// Why the latest key did nothing.
    pub(super) hint: Option<&'static str>,
}

impl Fleet {
    /// A fleet of one is simply that dashboard.
    pub fn new(mut rigs: Vec<Dashboard>) -> Self {
        let many = rigs.len() > 1;
        rigs.iter_mut().for_each(|rig| (rig.in_fleet, rig.showing) = (many, !many));
        Self { rigs, selected: None, help: false, hint: None }
    }

    /// The index of the rig whose dashboard is showing.
    pub fn open(&self) -> Option<usize> {
        self.rigs.iter().position(|rig| rig.showing)
    }

    /// A command in the result is meant for the open rig.
    pub fn press(&mut self, key: KeyCode) -> Option<Effect> {
        if let Some(open) = self.open() {
            let rig = &mut self.rigs[open];
            let effect = rig.press(key);
            rig.showing = !(rig.in_fleet && effect == Some(Effect::Leave));
            return effect;
        }
        let action = if key == KeyCode::Esc { Ok(None) } else { self.place().action(key) };
        self.hint = action.err();
        self.help = !self.help && action == Ok(Some(Action::Toggle(Page::Help)));
        let order = self.order();
        let row = self.selected_row(&order);
        match action.ok()?? {
            Action::Move(by) => self.selected = Some(order.get(moved(row, by, order.len()))?.0),
            Action::Open => {
                self.selected = Some(order.get(row)?.0);
                self.rigs[order[row].0].showing = true;
            }
            Action::Quit => return Some(Effect::Quit),
            _ => {}
        }
        None
    }

    pub(super) fn place(&self) -> Place {
        Place { page: None, access: Access::Watch, farm: false, in_fleet: true }
    }

    /// Each rig's index and health, worst first, and otherwise as the user listed them.
    pub(super) fn order(&self) -> Vec<(usize, Health)> {
        let mut order: Vec<_> = self.rigs.iter().map(Dashboard::health).enumerate().collect();
        order.sort_by_key(|(index, health)| (health.tone, self.rigs[*index].outage.is_none()));
        order
    }

    pub(super) fn selected_row(&self, order: &[(usize, Health)]) -> usize {
        order.iter().position(|(index, _)| Some(*index) == self.selected).unwrap_or(0)
    }
}
