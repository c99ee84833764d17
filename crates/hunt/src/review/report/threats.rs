//! Which of the findings' indicators are fit to block or to alert on.

use std::collections::HashSet;
use std::fmt;

use livefire_ledger::{Indicator, ReviewVerdict, Severity};
use livefire_logs::{is_private_ip, search};

use super::data::ReportData;
use super::finding::Finding;
use super::indicators::{Kind, Normalised, Side, says_benign};
use crate::review::history::Submission;

/// Why an indicator is not one to block or to alert on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NoThreat {
    Ungrounded,
    Fragment,
    Victim,
    Doubted,
    SideUnstated,
    Unobservable,
}

impl fmt::Display for NoThreat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ungrounded => "as the evidence does not bear them out",
            Self::Fragment => "as their events hold them only inside a longer word",
            Self::Victim => "as they are victims or bystanders",
            Self::Doubted => "as their finding is disputed, benign or informational",
            Self::SideUnstated => "as no role says that they are the attacker's",
            Self::Unobservable => "as STIX has no type for their kind or their value",
        })
    }
}

/// Tells the findings' threats from their other indicators.
pub(super) struct Threats<'d> {
    data: &'d ReportData<'d>,
    /// What any finding calls a victim, and the hosts that logged the events, in lower case.
    victims: HashSet<String>,
    /// What any other flag does. Withdrawing a flag must not make threats of its victims.
    doubtful_victims: HashSet<String>,
}

impl<'d> Threats<'d> {
    pub(super) fn of(data: &'d ReportData<'d>) -> Self {
        let victim = |indicator: &Indicator| {
            let normalised = Normalised::of(indicator);
            (normalised.side == Side::Victim).then(|| normalised.value.to_lowercase())
        };
        let indicators = data.findings.iter().flat_map(Finding::indicators);
        let events = data.findings.iter().flat_map(|it| data.events_of(it));
        let hosts = events.map(|(_, event)| event.host.to_lowercase());
        let all = (data.history.submissions.iter()).flat_map(|it| &it.flag.claim.indicators);
        Self {
            data,
            victims: indicators
                .filter_map(|it| victim(it.1))
                .chain(hosts)
                .collect(),
            doubtful_victims: all.filter_map(victim).collect(),
        }
    }

    /// Grounding counts any part of a text, but `ample.com` is no reason to block anything.
    fn is_fragment(&self, finding: &Finding<'_>, indicator: &Normalised) -> bool {
        let is_domain = indicator.kind == Kind::Domain;
        let is_in_word = |it: char| it.is_ascii_alphanumeric() || (is_domain && it == '-');
        let value = search::Indicator::new(&indicator.value);
        let texts = self.data.events_of(finding).map(|(_, event)| &event.raw);
        let mut holding = texts.filter(|it| value.is_in(it)).peekable();
        !matches!(indicator.kind, Kind::Ipv4 | Kind::Ipv6)
            && holding.peek().is_some()
            && !holding.any(|it| value.stands_alone_in(it, is_in_word))
    }

    /// `submission` is the finding's own flag, or one that is merged into it.
    pub(super) fn judge(
        &self,
        finding: &Finding<'_>,
        submission: &Submission,
        indicator: &Indicator,
    ) -> Result<Normalised, NoThreat> {
        let (flag, normalised) = (&submission.flag, Normalised::of(indicator));
        let is_doubted = |it: &Submission| match it.verdict() {
            Some(verdict) => verdict == ReviewVerdict::Disputed,
            None => {
                says_benign(&it.flag.claim.classification)
                    || it.severity() == Severity::Informational
                    || self.data.history.overruled_before(it).is_some()
            }
        };
        let lowered = normalised.value.to_lowercase();
        // Other kinds, such as `powershell.exe` or a user's name, are usually the victim's own.
        let speaks_for_itself = match normalised.kind {
            Kind::Ipv4 | Kind::Ipv6 => {
                let address = normalised.value.split('/').next().unwrap_or_default();
                is_private_ip(address) == Some(false)
            }
            Kind::Domain | Kind::Url | Kind::Md5 | Kind::Sha1 | Kind::Sha256 | Kind::Sha512 => true,
            _ => false,
        };
        if flag
            .grounding
            .indicators
            .reason_against(&indicator.value)
            .is_some()
            || self.data.replay.of_flag(flag).differs()
        {
            Err(NoThreat::Ungrounded)
        } else if normalised.side == Side::Bystander
            || self.victims.contains(&lowered)
            || (normalised.side == Side::Unstated && self.doubtful_victims.contains(&lowered))
        {
            Err(NoThreat::Victim)
        } else if is_doubted(finding.submission) || is_doubted(submission) {
            Err(NoThreat::Doubted)
        } else if matches!(normalised.kind, Kind::Host | Kind::Other)
            || livefire_redact::holds_placeholder(&indicator.value)
        {
            Err(NoThreat::Unobservable)
        } else if normalised.side == Side::Unstated && !speaks_for_itself {
            Err(NoThreat::SideUnstated)
        } else if self.is_fragment(finding, &normalised) {
            Err(NoThreat::Fragment)
        } else {
            Ok(normalised)
        }
    }
}
