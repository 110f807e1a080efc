//! What one peer may ask of the server.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

pub const LINE_BYTES: usize = 4096;
pub const CONNECTIONS: usize = 10_000;
/// Connections from one address that have not logged in, so that a host without the password cannot fill the server.
pub const STRANGERS: usize = 512;
/// Nor may they hold more than one in this many of the extranonce slots, which are given out before the login.
pub const SLOTS_PER_STRANGER: usize = 8;
pub const LOGIN_TIME: Duration = Duration::from_secs(10);
/// A rig that takes nothing from its socket for this long is dropped.
pub const WRITE_TIME: Duration = Duration::from_secs(10);
/// For all requests but good shares, which the difficulty keeps in check.
pub const REQUESTS_PER_SECOND: u32 = 20;
/// This long's worth of them may come at once.
pub const REQUEST_BURST: Duration = Duration::from_secs(10);

/// Counts connections, in all and of strangers by address.
#[derive(Clone, Debug, Default)]
pub struct Door(Arc<Mutex<Counts>>);

#[derive(Debug, Default)]
struct Counts {
    connections: usize,
    strangers: HashMap<IpAddr, usize>,
}

/// One connection's place, until it is dropped.
#[derive(Debug)]
pub struct Ticket {
    door: Door,
    stranger: Option<IpAddr>,
}

impl Door {
    pub fn admit(&self, address: IpAddr) -> Result<Ticket, String> {
        self.admit_up_to(STRANGERS, address)
    }

    pub fn admit_up_to(&self, most_strangers: usize, address: IpAddr) -> Result<Ticket, String> {
        let counts = &mut *self.0.lock().unwrap();
        if counts.connections >= CONNECTIONS {
            return Err(format!("the server is full: it takes {CONNECTIONS} connections"));
        }
        let strangers = counts.strangers.entry(address).or_default();
        if *strangers >= most_strangers {
            return Err(format!("{most_strangers} connections from this address have yet to log in"));
        }
        *strangers += 1;
        counts.connections += 1;
        Ok(Ticket { door: self.clone(), stranger: Some(address) })
    }
}

impl Ticket {
    pub fn logged_in(&mut self) {
        let Some(address) = self.stranger.take() else { return };
        let strangers = &mut self.door.0.lock().unwrap().strangers;
        if let Some(others @ 1..) = strangers.remove(&address).map(|count| count - 1) {
            strangers.insert(address, others);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.logged_in();
        self.door.0.lock().unwrap().connections -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strangers_from_one_address_leave_room_for_others() {
        let (door, crowded, other) = (Door::default(), IpAddr::from([127, 0, 0, 2]), IpAddr::from([127, 0, 0, 3]));
        let mut tickets: Vec<_> = std::iter::from_fn(|| door.admit(crowded).ok()).collect();
        assert_eq!(tickets.len(), STRANGERS);
        assert!(door.admit(other).is_ok());
        tickets[0].logged_in();
        assert!(door.admit(crowded).is_ok());
    }

    #[test]
    fn a_full_server_admits_again_once_somebody_leaves() {
        let (door, address) = (Door::default(), IpAddr::from([127, 0, 0, 1]));
        let log_in = |mut ticket: Ticket| {
            ticket.logged_in();
            ticket
        };
        let mut tickets: Vec<_> = std::iter::from_fn(|| door.admit(address).ok()).map(log_in).collect();
        assert_eq!(tickets.len(), CONNECTIONS);
        tickets.pop();
        assert!(door.admit(address).is_ok());
    }
}
