//! Reads an Excel workbook (ECMA-376) as an archive whose members are its sheets, each as CSV.
//!
//! Most cells only point into a table of strings. The crates that read workbooks hold all of that
//! table in memory, and for a large export it is most of the data. Here it waits on disk.

mod cell;
mod sheet;
mod strings;
mod xml;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use super::fault::{Fault, Stop};
use super::meter::Meter;
use super::zip::{Data, Zip};
use super::{Member, Source, Visit};
use cell::{Cells, NumberFormat};
use sheet::Sheet;
use strings::SharedStrings;
use xml::{Element, Xml};

const WHAT: &str = "workbook";
/// The most parts, sheets or styles. Excel itself allows 65,490 styles.
const MAX_ITEMS: usize = 100_000;
/// No part has a longer name, and no sheet.
const MAX_NAME_BYTES: usize = 255;

pub(crate) fn read(
    zip: &Zip,
    scratch: &Path,
    meter: &Meter<'_>,
    visit: &mut Visit<'_>,
) -> Result<(), Stop> {
    let mut parts = Parts {
        by_name: HashMap::new(),
        meter,
    };
    let listed = zip.entries(meter, &mut |entry| {
        if entry.name.len() <= MAX_NAME_BYTES && parts.by_name.len() < MAX_ITEMS {
            let name = String::from_utf8_lossy(&entry.name).to_lowercase();
            parts.by_name.insert(name, entry.data);
        }
        Ok(())
    });
    // A missing part is better explained by the damage that lost it.
    match (read_sheets(&parts, scratch, visit), listed) {
        (Err(Stop::Failure(failure)), _) => Err(failure.into()),
        (outcome, listed) => listed.and(outcome),
    }
}

fn read_sheets(parts: &Parts<'_>, scratch: &Path, visit: &mut Visit<'_>) -> Result<(), Stop> {
    // The package says where its workbook is, which is nearly always the same place.
    let of_package = parts.relations("").unwrap_or_default();
    let workbook = of_package.iter().find(|it| it.kind == "officeDocument");
    let workbook = workbook.map_or("xl/workbook.xml", |it| &it.part);
    let relations = parts.relations(workbook)?;
    let part_of_kind = |kind| relations.iter().find(|it| it.kind == kind);
    let mut cells = Cells {
        strings: None,
        formats: match part_of_kind("styles") {
            Some(styles) => parts.number_formats(&styles.part)?,
            None => Vec::new(),
        },
        counts_from_1904: false,
    };
    if let Some(strings) = part_of_kind("sharedStrings") {
        let part = parts.get(&strings.part)?.open(parts.meter);
        cells.strings = Some(SharedStrings::read(Xml::new(part), scratch)?);
    }

    let mut sheets = Vec::new();
    parts.scan(workbook, |element| {
        if let Some(flag) = element.attribute("date1904") {
            cells.counts_from_1904 = matches!(flag.as_str(), "1" | "true");
        } else if element.is("sheet") {
            sheets.push((short(element, "name"), short(element, "id")));
        }
        sheets.len()
    })?;
    let by_id: HashMap<_, _> = relations.iter().map(|it| (&it.id, it)).collect();
    for (name, id) in &sheets {
        let part = match by_id.get(id) {
            Some(relation) if relation.kind == "chartsheet" => continue,
            Some(relation) => parts.get(&relation.part),
            None => Err(Fault::damaged(WHAT, "the sheet is missing")),
        };
        let sheet = part.map(|part| Sheet::new(part, &cells, parts.meter));
        visit(Member {
            name: name.as_bytes(),
            modified: None,
            content: match &sheet {
                Ok(sheet) => Ok(sheet),
                Err(fault) => Err(fault.clone()),
            },
        })?;
    }
    Ok(())
}

struct Parts<'a> {
    /// Names are in lower case, since their case does not count.
    by_name: HashMap<String, Result<Data, Fault>>,
    meter: &'a Meter<'a>,
}

/// A link to a part.
struct Relation {
    id: String,
    kind: String,
    part: String,
}

impl Parts<'_> {
    fn get(&self, name: &str) -> Result<&Data, Fault> {
        match self.by_name.get(&name.to_lowercase()) {
            Some(data) => data.as_ref().map_err(Clone::clone),
            None => Err(Fault::damaged(WHAT, format!("{name} is missing"))),
        }
    }

    /// Shows `collect` each element of a part. It says how many items it holds so far.
    fn scan(&self, name: &str, mut collect: impl FnMut(&Element) -> usize) -> Result<(), Fault> {
        let mut xml = Xml::new(self.get(name)?.open(self.meter));
        while let Some(element) = xml.next().map_err(fault_of)? {
            if collect(&element) > MAX_ITEMS {
                return Err(Fault::damaged(WHAT, format!("{name} lists far too much")));
            }
        }
        Ok(())
    }

    /// Those of the part `from`, or of the package if that is empty.
    fn relations(&self, from: &str) -> Result<Vec<Relation>, Fault> {
        let (folder, name) = from.split_at(from.rfind('/').map_or(0, |slash| slash + 1));
        let mut relations = Vec::new();
        self.scan(&format!("{folder}_rels/{name}.rels"), |element| {
            let (kind, target) = (short(element, "Type"), short(element, "Target"));
            relations.push(Relation {
                id: short(element, "Id"),
                kind: kind.rsplit('/').next().unwrap_or_default().to_owned(),
                part: match target.strip_prefix('/').or(target.strip_prefix("../")) {
                    Some(from_root) => from_root.to_owned(),
                    None => format!("{folder}{}", target.trim_start_matches("./")),
                },
            });
            relations.len()
        })?;
        Ok(relations)
    }

    /// How each style shows a number, which is all that makes a number a date.
    fn number_formats(&self, part: &str) -> Result<Vec<NumberFormat>, Fault> {
        let (mut custom, mut formats) = (HashMap::new(), Vec::new());
        let mut is_in_cell_styles = false;
        self.scan(part, |element| {
            let id = element.attribute("numFmtId").and_then(|id| id.parse().ok());
            let id: u32 = id.unwrap_or(0);
            if let Some(code) = element.attribute("formatCode") {
                custom.insert(id, NumberFormat::of_code(&code));
            } else if element.is("cellXfs") || element.is("cellStyleXfs") {
                is_in_cell_styles = element.is("cellXfs");
            } else if element.is("xf") && is_in_cell_styles {
                formats.push(
                    custom
                        .get(&id)
                        .copied()
                        .unwrap_or(NumberFormat::built_in(id)),
                );
            }
            custom.len().max(formats.len())
        })?;
        Ok(formats)
    }
}

/// An attribute that names something, or nothing if it is too long to.
fn short(element: &Element, name: &str) -> String {
    let value = element.attribute(name);
    (value.filter(|value| value.len() <= MAX_NAME_BYTES)).unwrap_or_default()
}

fn fault_of(error: io::Error) -> Fault {
    Fault::of(WHAT, &error)
}
