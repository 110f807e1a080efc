//! c11, x11 and quark: chains of 512-bit hashes.

pub fn c11(_header: &[u8]) -> [u8; 32] {
    unimplemented!()
}

pub fn x11(_header: &[u8]) -> [u8; 32] {
    unimplemented!()
}

pub fn quark(_header: &[u8]) -> [u8; 32] {
    unimplemented!()
}
