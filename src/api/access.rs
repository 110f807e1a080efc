//! Who may read and who may steer over HTTP.
//!
//! A page in the user's browser can reach loopback, by its address or through a name of the page's own
//! that is made to resolve there. The first kind of request names its origin, and the second the page's host.

use std::net::IpAddr;

use axum::http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{AUTHORIZATION, HOST, ORIGIN},
    uri::Authority,
};

use super::http::Refusal;
use crate::config::Secret;

pub struct Access {
    loopback: bool,
    token: Option<Secret>,
}

impl Access {
    /// None if the listener would be open to the network.
    pub fn new(loopback: bool, token: Option<Secret>) -> Option<Self> {
        // HTTP drops the white space round a header, such as the line end of a token that came from a file.
        let token = token.map(|token| Secret::new(token.expose().trim())).filter(|token| !token.expose().is_empty());
        (loopback || token.is_some()).then_some(Self { loopback, token })
    }

    pub fn to_read(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        // "none" is an address that the user typed.
        if headers.contains_key(ORIGIN) || headers.get("sec-fetch-site").is_some_and(|site| site != "none") {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "web pages may not use this API"));
        }
        if !self.loopback {
            return self.to_steer(headers);
        }
        if !headers.get_all(HOST).iter().all(cannot_be_rebound) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "ask for localhost or an IP address, not a host name"));
        }
        Ok(())
    }

    pub fn to_steer(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(token) = &self.token else {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "this miner is read-only: it has no API token set"));
        };
        match headers.get(AUTHORIZATION).and_then(bearer) {
            Some(offered) if token.matches(offered) => Ok(()),
            Some(_) => Err(Refusal::new(StatusCode::UNAUTHORIZED, "the token is wrong")),
            None => Err(Refusal::new(StatusCode::UNAUTHORIZED, "this needs the miner's API token")),
        }
    }
}

fn cannot_be_rebound(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    })
}

fn bearer(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = str::from_utf8(header.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim_start())
}
