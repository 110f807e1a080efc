//! A rig of stand-in cards: `tests/standin/` built on demand, and the files that steer it.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::harness::Home;

/// The folder with `libcuda.so` and `libnvidia-ml.so.1`.
static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("standin");
    std::fs::create_dir_all(&out).unwrap();
    // A runner may give each test a process of its own.
    let lock = std::fs::File::create(out.join("lock")).unwrap();
    lock.lock().unwrap();

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (kernels, standin) = (files(&root.join("kernels")), root.join("tests/standin"));
    let modified = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let newest =
        [&kernels[..], &files(&root.join("kernels/primitives")), &files(&standin)].concat().iter().map(modified).max();
    let modules = kernels.into_iter().filter(|path| path.extension() == Some("cu".as_ref()));
    let driver = modules.chain([standin.join("driver.cpp")]).collect();
    for (library, sources) in [("libcuda.so", driver), ("libnvidia-ml.so.1", vec![standin.join("nvml.cpp")])] {
        if Some(modified(&out.join(library))) < newest {
            let mut compiler = Command::new("c++");
            compiler.args("-std=c++17 -O1 -fno-strict-aliasing -fPIC -shared -pthread -x c++ -include".split(' '));
            compiler.arg(standin.join("cuda_on_host.h")).args(sources).args(["-ldl", "-o"]).arg(out.join(library));
            assert!(compiler.status().expect("the tests need a C++ compiler").success());
        }
    }
    out
});

fn files(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

pub struct StandIn {
    pub home: Home,
}

impl StandIn {
    pub fn with_cards(cards: usize) -> Self {
        let rig = Self { home: Home::new() };
        rig.set("cards", cards);
        rig
    }

    /// Takes effect at the driver's next call. `tests/standin/` shows the names.
    pub fn set(&self, name: &str, value: impl ToString) -> &Self {
        std::fs::rename(self.home.write("unfinished", value.to_string()), self.home.0.path().join(name)).unwrap();
        self
    }

    /// What the driver has noted under this name.
    pub fn notes(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.home.0.path().join(name)).unwrap_or_default().lines().map(String::from).collect()
    }

    pub fn hashdeck(&self, arguments: &str) -> Command {
        let mut command = self.home.hashdeck(arguments);
        self.with_driver(&mut command);
        command
    }

    pub fn with_driver<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("LD_LIBRARY_PATH", &*LIBRARIES).env("STANDIN_CONTROL", self.home.0.path());
        command.env_remove("CUDA_VISIBLE_DEVICES")
    }
}
