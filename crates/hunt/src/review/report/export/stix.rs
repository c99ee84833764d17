//! Writes the findings as a STIX 2.1 bundle.
//!
//! Ids and times come from the ledger and its reviews, so that a platform which is given a later
//! export of the same hunt updates its objects, and does not add them again.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use livefire_common::json::merged;
use livefire_common::{counted, json};
use livefire_ledger::ReviewVerdict;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{opinion, opinions};
use crate::review::history::Submission;
use crate::review::report::Rendered;
use crate::review::report::data::ReportData;
use crate::review::report::finding::Finding;
use crate::review::report::indicators::{Kind, Normalised};
use crate::review::report::threats::Threats;

pub(in crate::review::report) fn render(data: &ReportData<'_>) -> Rendered {
    let history = data.history;
    let (created, last_record) = history.period.unwrap_or_default();
    let reviews = history.submissions.iter().flat_map(|it| &it.reviews);
    let mut bundle = Bundle {
        seed: &history.first_sha256,
        created,
        modified: reviews
            .map(|it| it.time)
            .fold(last_record.max(created), Ord::max),
        author: None,
        objects: Vec::new(),
        ids: HashSet::new(),
    };
    let (name, class) = match &data.cover.author {
        Some(author) => (author.as_str(), "unknown"),
        None => ("livefire-mcp", "system"),
    };
    let author = bundle.add(
        "identity",
        name,
        json!({"name": name, "identity_class": class}),
    );
    bundle.author = Some(author);

    let (threats, mut left_out) = (Threats::of(data), BTreeMap::<_, usize>::new());
    for finding in &data.findings {
        let incident = bundle.add_finding(finding);
        for (submission, indicator) in finding.indicators() {
            match threats.judge(finding, submission, indicator) {
                Ok(threat) => bundle.add_indicator(&threat, finding, &incident),
                Err(reason) => *left_out.entry(reason).or_default() += 1,
            }
        }
    }
    // A platform may have these from an earlier export.
    let is_overruled =
        |it: &&Submission| !it.reviews.is_empty() && history.finding_of(it).is_none();
    for submission in history.submissions.iter().filter(is_overruled) {
        let incident = bundle.add_incident(submission, json!({"revoked": true}));
        bundle.add_opinions(submission, &incident);
    }
    let report = json!({
        "name": data.title(),
        "description": history.summary.as_deref().unwrap_or("The findings of a threat hunt."),
        "report_types": ["threat-report"],
        "published": timestamp(bundle.modified),
        "object_refs": Vec::from_iter(bundle.objects.iter().map(|it| &it["id"])),
        "external_references": [{
            "source_name": "livefire-mcp",
            "external_id": history.hunt_id,
            "description": format!("Ledger head {}", history.head_sha256.as_deref().unwrap_or("none")),
        }],
    });
    bundle.add("report", "", report);

    let id = bundle.id("bundle", &timestamp(bundle.modified));
    let warnings = left_out.into_iter().map(|(reason, count)| {
        format!(
            "not exported as threats, {reason}: {}",
            counted(count, "indicator")
        )
    });
    let document = json!({"type": "bundle", "id": id, "objects": bundle.objects});
    Rendered::json(&document, warnings.collect())
}

struct Bundle<'a> {
    /// It makes this hunt's ids differ from any other's.
    seed: &'a str,
    created: Timestamp,
    modified: Timestamp,
    author: Option<String>,
    objects: Vec<Value>,
    ids: HashSet<String>,
}

impl Bundle<'_> {
    /// STIX asks for random UUIDs, and a digest's bits are as good.
    fn id(&self, kind: &str, key: &str) -> String {
        let digest = Sha256::digest([self.seed, kind, key].join("\n"));
        let bytes = std::array::from_fn(|place| digest[place]);
        format!(
            "{kind}--{}",
            uuid::Builder::from_random_bytes(bytes).into_uuid()
        )
    }

    /// Adds an object unless one of its kind has this key already, and gives its id.
    fn add(&mut self, kind: &str, key: &str, properties: Value) -> String {
        let id = self.id(kind, key);
        if self.ids.insert(id.clone()) {
            let mut common = json!({
                "type": kind,
                "spec_version": "2.1",
                "id": id,
                "created": timestamp(self.created),
                "modified": timestamp(self.modified),
            });
            if let Some(author) = &self.author {
                common["created_by_ref"] = json!(author);
            }
            self.objects.push(merged([common, properties]));
        }
        id
    }

    fn relate(&mut self, source: &str, target: &str) {
        let properties =
            json!({"relationship_type": "related-to", "source_ref": source, "target_ref": target});
        self.add("relationship", &format!("{source} {target}"), properties);
    }

    fn add_incident(&mut self, submission: &Submission, properties: Value) -> String {
        let flag = &submission.flag;
        let reference = json!({"source_name": "livefire-mcp", "external_id": flag.flag_id});
        let own = json!({"name": flag.claim.title, "external_references": [reference]});
        self.add("incident", &flag.flag_id, merged([own, properties]))
    }

    fn add_finding(&mut self, finding: &Finding<'_>) -> String {
        let (submission, claim) = (finding.submission, &finding.submission.flag.claim);
        let mut labels = vec![format!("severity:{}", json::name(&finding.severity()))];
        labels.extend(
            submission
                .verdict()
                .map(|it| format!("review:{}", json::name(&it))),
        );
        labels.push(claim.classification.clone());
        let properties =
            json!({"description": claim.summary, "confidence": claim.confidence, "labels": labels});
        let incident = self.add_incident(submission, properties);

        let mut content = format!(
            "{}\n\nEvidence: {}",
            opinions(submission),
            claim.evidence_summary
        );
        if !claim.alternative_explanation.is_empty() {
            content += &format!("\n\nBenign reading: {}", claim.alternative_explanation);
        }
        content.extend(
            submission
                .decision
                .iter()
                .map(|it| format!("\n\nLead: {}", it.reason)),
        );
        let note =
            json!({"content": content, "authors": [claim.agent_label], "object_refs": [incident]});
        self.add("note", &incident, note);
        for flag in finding.flags() {
            self.add_opinions(flag, &incident);
        }

        for id in finding
            .techniques()
            .into_iter()
            .filter(|it| !it.starts_with("TA"))
        {
            // STIX asks for the hash of whatever a URL leads to, so none is given.
            let reference = json!({"source_name": "mitre-attack", "external_id": id});
            let properties = json!({"name": id, "external_references": [reference]});
            let technique = self.add("attack-pattern", id, properties);
            self.relate(&incident, &technique);
        }
        incident
    }

    fn add_opinions(&mut self, submission: &Submission, incident: &str) {
        for dated in &submission.reviews {
            let review = &dated.review;
            let properties = json!({
                "created": timestamp(dated.time),
                "modified": timestamp(dated.time),
                "opinion": match review.verdict {
                    ReviewVerdict::Confirmed => "agree",
                    ReviewVerdict::Disputed => "disagree",
                    ReviewVerdict::Withdrawn => "strongly-disagree",
                },
                "explanation": opinion(review),
                "authors": [review.reviewer],
                "object_refs": [incident],
            });
            self.add("opinion", &dated.sequence.to_string(), properties);
        }
    }

    /// The first finding to name a value is the highest ranked, and describes it.
    fn add_indicator(&mut self, threat: &Normalised, finding: &Finding<'_>, incident: &str) {
        let Some(pattern) = pattern_of(threat) else {
            return;
        };
        let first_seen = finding.times.first().unwrap_or(&finding.submission.time);
        let properties = json!({
            "name": threat.value,
            "description": finding.title(),
            "indicator_types": ["malicious-activity"],
            "pattern": pattern,
            "pattern_type": "stix",
            "valid_from": timestamp(*first_seen),
            "confidence": finding.submission.flag.claim.confidence,
        });
        let indicator = self.add("indicator", &pattern, properties);
        self.relate(&indicator, incident);
    }
}

/// A file keeps its directory, or one `svchost.exe` in the wrong place would stand for them all.
fn pattern_of(threat: &Normalised) -> Option<String> {
    let equals = |property: &str, value: &str| {
        let literal = value.replace('\\', "\\\\").replace('\'', "\\'");
        format!("{property} = '{literal}'")
    };
    let (property, value) = (property_of(threat.kind)?, threat.value.as_str());
    let last_step = value
        .rfind(['/', '\\'])
        .filter(|_| threat.kind == Kind::File);
    let Some(slash) = last_step else {
        return Some(format!("[{}]", equals(property, value)));
    };
    let is_root = slash == 0 || value[..slash].ends_with(':');
    let directory = &value[..slash + usize::from(is_root)];
    Some(format!(
        "[{} AND {}]",
        equals(property, &value[slash + 1..]),
        equals("file:parent_directory_ref.path", directory)
    ))
}

fn property_of(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Ipv4 => "ipv4-addr:value",
        Kind::Ipv6 => "ipv6-addr:value",
        Kind::Domain => "domain-name:value",
        Kind::Url => "url:value",
        Kind::Email => "email-addr:value",
        Kind::Md5 => "file:hashes.MD5",
        Kind::Sha1 => "file:hashes.'SHA-1'",
        Kind::Sha256 => "file:hashes.'SHA-256'",
        Kind::Sha512 => "file:hashes.'SHA-512'",
        Kind::File => "file:name",
        Kind::CommandLine => "process:command_line",
        Kind::RegistryKey => "windows-registry-key:key",
        Kind::UserAgent => {
            "network-traffic:extensions.'http-request-ext'.request_header.'User-Agent'"
        }
        Kind::Account => "user-account:account_login",
        Kind::Host | Kind::Other => return None,
    })
}

fn timestamp(time: Timestamp) -> String {
    format!("{time:.3}")
}
