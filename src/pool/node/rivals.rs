//! Blocks of ours on the same parent, of which only one can win. A test network yields thousands a second.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, Weak},
};

use super::lock;

/// Each can be megabytes, and takes one of the node's few RPC threads.
const MOST_IN_HAND: usize = 4;
const WINS_REMEMBERED: usize = 16;

type Parent = [u8; 32];

#[derive(Default)]
pub struct Rivals {
    in_hand: Mutex<Vec<Weak<Parent>>>,
    won: Mutex<VecDeque<Parent>>,
}

impl Rivals {
    /// A place that is held until it is dropped, unless this parent has enough children in hand.
    pub fn enter(&self, parent: Parent) -> Option<Arc<Parent>> {
        let (mut in_hand, place) = (lock(&self.in_hand), Arc::new(parent));
        in_hand.retain(|other| other.strong_count() > 0);
        let rivals = in_hand.iter().filter_map(Weak::upgrade).filter(|other| *other == place).count();
        (rivals < MOST_IN_HAND).then_some(place).inspect(|place| in_hand.push(Arc::downgrade(place)))
    }

    /// Whether an accepted block is the first on its parent. bcoin also accepts those that it only puts aside.
    pub fn is_first(&self, parent: Parent) -> bool {
        let mut won = lock(&self.won);
        let is_first = !won.contains(&parent);
        if is_first {
            won.push_front(parent);
            won.truncate(WINS_REMEMBERED);
        }
        is_first
    }
}
