//! Opens the dataset and the hunt that the options name.

use std::path::Path;
use std::sync::Arc;

use livefire_common::files::writes_inside;
use livefire_common::{Code, Failure, LockedTempDir, invalid_argument};
use livefire_data_host::{Detecting, EngineOptions, Snapshots};
use livefire_dataset::Source;
use livefire_hunt::{DEFAULT_MAX_LEDGER_BYTES, HuntOptions, HuntTools, Interface};

use crate::options::Options;

/// Where the dataset is. Keep it while the files are in use: dropping it removes the demo's.
pub(crate) struct LocatedSource {
    pub source: Source,
    _demo_files: Option<LockedTempDir>,
}

pub(crate) fn locate(options: &Options) -> Result<LocatedSource, Failure> {
    let mut demo_files = None;
    let source = if options.demo {
        let root = demo_files
            .insert(LockedTempDir::scratch()?)
            .path()
            .join("demo");
        livefire_demo::write_dataset(&root, livefire_demo::DEFAULT_ROWS, None)?;
        Source::OutputRoot(root)
    } else if let (Some(file), Some(data_root)) = (&options.catalogue, &options.data_root) {
        Source::Catalogue {
            file: file.clone(),
            data_root: data_root.clone(),
            skip_object_verification: options.skip_object_verification,
        }
    } else if options.names_no_dataset() {
        return Err(Failure::new(
            Code::DatasetNotFound,
            "no dataset was named",
            "Pass --output-root DIR, or set LIVEFIRE_OUTPUT_ROOT. `livefire-data import` makes \
             such a directory from your logs, and --demo needs none.",
        ));
    } else {
        Source::OutputRoot(options.output_root().to_owned())
    };
    Ok(LocatedSource {
        source,
        _demo_files: demo_files,
    })
}

impl LocatedSource {
    /// Refuses a directory to write, which `option` names, inside the dataset.
    pub(crate) fn refuse_inside(&self, directory: &Path, option: &str) -> Result<(), Failure> {
        match writes_inside(directory, self.source.root()) {
            Ok(true) => Err(invalid_argument(
                option,
                &format!("is {}, which is inside the dataset", directory.display()),
                "A dataset is never written. Name a directory outside it.",
            )),
            // Binding explains a dataset that cannot be found.
            Ok(false) | Err(_) => Ok(()),
        }
    }
}

pub(crate) fn engine_options(options: &Options) -> Result<EngineOptions, Failure> {
    Ok(EngineOptions {
        aids: !options.no_aids,
        index_dir: options.index_dir.clone(),
        supplied: options.supplied()?,
        detecting: Detecting::OnDemand,
        ..EngineOptions::plain(options.limits())
    })
}

/// A dataset that has passed every gate, and the engine over it.
pub(crate) struct OpenDataset {
    pub snapshots: Arc<Snapshots>,
    _located: LocatedSource,
}

impl OpenDataset {
    pub(crate) fn open(options: &Options, interface: Interface) -> Result<Self, Failure> {
        let mut engine = engine_options(options)?;
        if matches!(interface, Interface::Mcp) {
            engine.detecting = Detecting::InBackground;
        }
        if options.reuse_digests && !options.demo {
            engine.digest_dir = Some(options.ledger_dir()?);
        }
        let located = locate(options)?;
        Ok(Self {
            snapshots: Arc::new(Snapshots::open(&located.source, engine)?),
            _located: located,
        })
    }

    pub(crate) fn tools(
        &self,
        options: &Options,
        interface: Interface,
    ) -> Result<HuntTools, Failure> {
        let hunt = HuntOptions {
            ledger_dir: options.ledger_dir()?,
            ledger_display_dir: options.ledger_display_dir.clone(),
            hunt_id: options.hunt_id.clone(),
            sharing: options.hunt_sharing,
            role: options.role,
            interface,
            max_ledger_bytes: options.max_ledger_bytes.unwrap_or(DEFAULT_MAX_LEDGER_BYTES),
            brief_replies: options.brief_replies,
            terms: options.terms.clone(),
        };
        HuntTools::new(Arc::clone(&self.snapshots), hunt)
    }
}
