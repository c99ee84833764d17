//! The lockdown on its own: statements go straight to DuckDB, with the policy out of the way.

use std::fs;
use std::path::PathBuf;

use livefire_duck::{Connection, Database, ErrorKind};
use tempfile::TempDir;

use super::{lockdown, plain_events};
use crate::memory::MemoryPlan;
use crate::protocol::{Open, Setup};

/// `data.parquet` is the dataset; `other.parquet` and `secret.txt` lie beside it.
fn files() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let writer = Database::open(&[]).unwrap().connect().unwrap();
    for name in ["data.parquet", "other.parquet"] {
        let path = directory.path().join(name);
        let copy = format!("COPY (FROM range(3)) TO '{}'", path.display());
        writer.execute(&copy).unwrap();
    }
    fs::write(directory.path().join("secret.txt"), "canary").unwrap();
    fs::create_dir(directory.path().join("spill")).unwrap();
    directory
}

struct Locked {
    connection: Connection,
    database: Database,
    root: PathBuf,
}

impl Locked {
    fn new(directory: &TempDir) -> Self {
        let root = directory.path().canonicalize().unwrap();
        // Tests share one working directory, so the name leads from there.
        let depth = std::env::current_dir().unwrap().components().count();
        let files = vec![format!(
            "{}{}/data.parquet",
            "../".repeat(depth),
            root.display()
        )];
        let open = Open {
            setup: Setup {
                base: PathBuf::new(),
                files,
                memory_limit: 64_000_000,
                threads: 1,
                query_timeout_seconds: 60,
                aids: false,
                index_dir: None,
                has_first_aids: false,
                supplied: Default::default(),
                lookups: Vec::new(),
                hit_files: None,
                job: None,
                replayed_memory_limit: None,
            },
            memory: MemoryPlan::for_this_machine(64_000_000, Some(&root)).unwrap(),
            spill_directory: Some(root.join("spill")),
        };
        let database = lockdown::open_database(&open).unwrap();
        let connection = database.connect().unwrap();
        lockdown::lock(&connection, &open.setup).unwrap();
        assert_eq!(
            plain_events::define(&connection, &open.setup.files)
                .unwrap()
                .rows,
            3
        );
        Self {
            connection,
            database,
            root,
        }
    }

    fn run(&self, sql: &str) -> livefire_duck::Result<()> {
        let directory = self.root.to_str().unwrap();
        self.connection.execute(&sql.replace("{dir}", directory))
    }
}

#[test]
fn no_file_but_the_datasets_can_be_opened() {
    let directory = files();
    let locked = Locked::new(&directory);
    locked.run("FROM '{dir}/data.parquet'").unwrap();
    for sql in [
        "FROM read_text('{dir}/secret.txt')",
        "FROM read_csv('{dir}/secret.txt')",
        "FROM read_blob('{dir}/spill/../secret.txt')",
        "FROM '{dir}/other.parquet'",
        "FROM read_parquet([{'filename': '{dir}/other.parquet'}])",
        "FROM read_parquet('{dir}/*.parquet')",
        "FROM glob('{dir}/*')",
        "COPY events TO '{dir}/new.csv'",
        "EXPORT DATABASE '{dir}/new'",
        "ATTACH '{dir}/new.duckdb'",
        "LOAD '{dir}/secret.txt'",
    ] {
        let error = locked.run(sql).expect_err(sql);
        assert_eq!(error.kind, ErrorKind::Permission, "{sql}: {error}");
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 4);
}

#[test]
fn no_setting_but_those_of_one_thread_can_be_changed() {
    let directory = files();
    let locked = Locked::new(&directory);
    for sql in [
        "SET enable_external_access = true",
        "SET lock_configuration = false",
        "RESET lock_configuration",
        "SET allowed_directories = ['{dir}']",
        "SET temp_directory = '{dir}'",
        "SET memory_limit = '100GB'",
        "SET allowed_configs = ['memory_limit']",
        "SET TimeZone = 'Asia/Tokyo'",
        "SET autoload_known_extensions = true",
    ] {
        let error = locked.run(sql).expect_err(sql);
        assert!(error.message.contains("locked"), "{sql}: {error}");
    }
}

#[test]
fn a_later_connection_is_locked_down_too() {
    let directory = files();
    let locked = Locked::new(&directory);
    let sql = "SELECT current_setting('TimeZone'), current_setting('enable_external_access'),
                      current_setting('autoinstall_known_extensions'),
                      current_setting('allow_community_extensions'),
                      len(current_setting('allowed_directories')), list_transform([1], x -> x + 1)";
    let row = locked
        .database
        .connect()
        .unwrap()
        .query_text(sql, &[])
        .unwrap();
    let row: Vec<_> = row.concat().into_iter().flatten().collect();
    assert_eq!(row, ["UTC", "false", "false", "false", "1", "[2]"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_kernel_keeps_the_dataset_from_being_overwritten() {
    use crate::landlock::Landlock;

    const OVERWRITE: &str = "COPY (SELECT 1) TO '{dir}/data.parquet' (USE_TMP_FILE false)";
    let directory = files();
    let (dataset, spill) = (
        directory.path().join("data.parquet"),
        directory.path().join("spill"),
    );
    let before = fs::read(&dataset).unwrap();
    // Landlock binds one thread and those that it starts, such as DuckDB's.
    let confined = || {
        let writable = [&directory.path().join("absent"), &spill];
        if Landlock::forbid_writes_outside(&writable) == Landlock::Unavailable {
            eprintln!("skipped: this kernel has no Landlock");
            return assert!(std::env::var_os("LIVEFIRE_TEST_NO_SKIPS").is_none());
        }
        fs::write(spill.join("block"), "spilled").unwrap();
        fs::remove_file(&dataset).unwrap_err();
        let error = Locked::new(&directory).run(OVERWRITE).unwrap_err();
        assert!(error.message.contains("Permission denied"), "{error}");
    };
    std::thread::scope(|scope| scope.spawn(confined).join().unwrap());
    assert_eq!(fs::read(&dataset).unwrap(), before);
}
