//! The checked-in PTX against the kernels that it was generated from. This needs no compiler: each
//! file opens with the hashes of its sources.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn modules(folder: &str, suffix: &str) -> BTreeSet<String> {
    let names = fs::read_dir(in_repository(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter_map(|name| name.to_str()?.strip_suffix(suffix).map(str::to_owned)).collect()
}

#[test]
fn every_kernel_file_has_its_ptx_and_no_other_is_left() {
    assert_eq!(modules("kernels", ".cu"), modules("assets/ptx", ".ptx"), "run scripts/ptx.py");
}

#[test]
fn no_source_has_changed_since_its_ptx_was_generated() {
    for module in modules("assets/ptx", ".ptx") {
        let ptx = fs::read_to_string(in_repository(&format!("assets/ptx/{module}.ptx"))).unwrap();
        let sources: Vec<_> = ptx.lines().filter_map(|line| line.strip_prefix("// source ")?.split_once(' ')).collect();
        let own_source = format!("kernels/{module}.cu");
        assert!(sources.iter().any(|(_, path)| *path == own_source), "{module}.ptx does not record {own_source}");
        for (recorded, path) in sources {
            let current = fs::read(in_repository(path)).map(|text| hex::encode(Sha256::digest(text)));
            assert!(
                current.is_ok_and(|hash| hash == recorded),
                "{path} is newer than {module}.ptx: run scripts/ptx.py"
            );
        }
    }
}
