//! What differs between container engines, and how to find out which one is here.

use std::path::Path;
use std::process::Command;

use livefire_common::{Code, Failure};
use serde_json::Value;

use crate::launch::command::Launch;
use crate::launch::process::{is_installed, output_of};

/// Docker or Podman as this user has it.
#[derive(Clone, Debug)]
pub struct ContainerEngine {
    program: &'static str,
    /// Also true of a `docker` that is Podman under another name.
    is_podman: bool,
    rootless: bool,
    selinux: bool,
    needs_runc: bool,
    /// Docker's `userns-remap` gives a container ids that own none of the user's files.
    remaps_users: bool,
    uid: u32,
    gid: u32,
}

impl ContainerEngine {
    /// What can be told without asking the engine.
    pub fn assumed(program: &'static str) -> Self {
        let uid = rustix::process::geteuid().as_raw();
        let is_podman = program == "podman";
        let label = std::fs::read_to_string("/proc/self/attr/current").unwrap_or_default();
        Self {
            program,
            is_podman,
            rootless: is_podman && uid != 0,
            selinux: label.contains(":container_t:"),
            needs_runc: false,
            remaps_users: false,
            uid,
            gid: rustix::process::getegid().as_raw(),
        }
    }

    /// What can be told from inside a container that the engine started with the user's own ids.
    pub fn seen_from_inside(program: &'static str) -> Self {
        let uid_map = std::fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
        Self::assumed(program).mapping_ids(&uid_map)
    }

    /// The first line says which of the host's ids the container's root has, and how many follow.
    fn mapping_ids(mut self, uid_map: &str) -> Self {
        let mut numbers = uid_map
            .split_whitespace()
            .map_while(|it| it.parse::<u32>().ok());
        if let (false, Some(0), Some(outside @ 1..), Some(count)) = (
            self.is_podman,
            numbers.next(),
            numbers.next(),
            numbers.next(),
        ) {
            self.rootless = count == 1 && outside == self.uid;
            self.remaps_users = count > 1;
        }
        self
    }

    /// Asks the engine how it is set up.
    pub fn detect(program: &'static str) -> Result<Self, Failure> {
        let report = output_of(Command::new(program).args(["info", "--format", "{{json .}}"]));
        let unavailable = |cause: String| {
            Failure::new(
                Code::RuntimeUnavailable,
                format!("{program} does not answer: {cause}"),
                format!(
                    "Install or start it until `{program} info` works, or choose another \
                     --runtime; `native` needs no engine."
                ),
            )
        };
        let info: Value = serde_json::from_str(&report.map_err(unavailable)?).unwrap_or_default();
        // Docker's client reports a missing daemon here, and succeeds.
        if let Some(error) = info["ServerErrors"][0].as_str() {
            return Err(unavailable(error.to_owned()));
        }
        Ok(Self::assumed(program).corrected_by(&info))
    }

    fn corrected_by(mut self, info: &Value) -> Self {
        if let Some(options) = info["SecurityOptions"].as_array() {
            let has = |name: &str| options.iter().any(|option| option == name);
            self.rootless = has("name=rootless");
            self.selinux = has("name=selinux");
            self.remaps_users = has("name=userns");
        } else if let Some(rootless) = info["host"]["security"]["rootless"].as_bool() {
            let host = &info["host"];
            self.is_podman = true;
            self.rootless = rootless;
            self.selinux = host["security"]["selinuxEnabled"] == true;
            // crun refuses a machine that has both versions of cgroups mounted.
            self.needs_runc = host["ociRuntime"]["name"] == "crun"
                && Path::new("/sys/fs/cgroup/unified").exists()
                && is_installed("runc");
        }
        self
    }

    pub fn require_image(&self, image: &str) -> Result<(), Failure> {
        let program = self.program;
        output_of(Command::new(program).args(["image", "inspect", "--format", "{{.Id}}", image]))
            .map(drop)
            .map_err(|cause| {
                Failure::new(
                    Code::ImageMissing,
                    format!("{program} has no image `{image}`: {cause}"),
                    format!(
                        "Nothing is pulled at launch. Build it with `make image ENGINE={program}`, \
                         or pull a released one and name it with --image."
                    ),
                )
            })
    }

    pub(crate) fn program(&self) -> &'static str {
        self.program
    }

    pub fn user(&self) -> u32 {
        self.uid
    }

    /// Makes the container's process the user, so that a 0700 dataset can be read and the ledgers
    /// are theirs.
    pub(crate) fn add_identity(&self, run: &mut Launch) {
        let user = format!("{}:{}", self.uid, self.gid);
        match (self.is_podman, self.rootless) {
            (false, false) => run.option("--user", user),
            // Rootless Docker maps the user to the container's root, and to no other id.
            (false, true) => run.option("--user", "0:0"),
            (true, true) => run.option("--user", user).option("--userns", "keep-id"),
            // Podman's defaults exceed the hard limits where root lacks CAP_SYS_RESOURCE.
            (true, false) => run
                .option("--user", user)
                .option("--ulimit", "nofile=4096:4096")
                .option("--ulimit", "nproc=4096:4096"),
        };
        if self.remaps_users {
            run.option("--userns", "host");
        }
        if self.needs_runc {
            run.option("--runtime", "runc");
        }
        if self.selinux {
            // The alternative, `:z`, would relabel the user's dataset.
            run.option("--security-opt", "label=disable");
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn identity(program: &'static str, info: Value) -> String {
        let mut engine = ContainerEngine::assumed(program).corrected_by(&info);
        (engine.uid, engine.gid) = (1000, 100);
        let mut run = Launch::new(program, &[]);
        engine.add_identity(&mut run);
        run.args.join(" ")
    }

    #[test]
    fn each_engine_is_told_in_its_own_way_to_run_as_the_user() {
        let docker = |options: &[&str]| identity("docker", json!({ "SecurityOptions": options }));
        assert_eq!(docker(&["name=seccomp,profile=builtin"]), "--user 1000:100");
        assert_eq!(docker(&["name=rootless"]), "--user 0:0");
        assert_eq!(docker(&["name=userns"]), "--user 1000:100 --userns host");
        assert_eq!(
            docker(&["name=selinux"]),
            "--user 1000:100 --security-opt label=disable"
        );

        let rootless = json!({ "host": { "security": { "rootless": true } } });
        for program in ["podman", "docker"] {
            assert_eq!(
                identity(program, rootless.clone()),
                "--user 1000:100 --userns keep-id"
            );
        }
    }

    #[test]
    fn the_image_tells_how_docker_runs_by_its_ids() {
        let seen = |program, uid_map| {
            let mut engine = ContainerEngine::assumed(program);
            (engine.uid, engine.rootless) = (1000, false);
            let engine = engine.mapping_ids(uid_map);
            (engine.rootless, engine.remaps_users)
        };
        assert_eq!(seen("docker", "  0  0 4294967295\n"), (false, false));
        assert_eq!(seen("docker", "0 1000 1\n1 100000 65536\n"), (true, false));
        assert_eq!(seen("docker", "0 231072 65536\n"), (false, true));
        assert_eq!(seen("docker", ""), (false, false));
        assert_eq!(seen("podman", "0 1 1000\n1000 0 1\n"), (false, false));
    }
}
