//! What well-known field names mean, whatever their letter case and punctuation.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The event's time. Of several, the lowest rank wins.
    Time(u8),
    Host(u8),
    Product(ProductField),
    /// An object that may hold more fields with a role.
    Group,
}

/// Fields that show which product wrote a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProductField {
    SplunkRaw,
    Source,
    Sourcetype,
    AuditData,
    Workload,
    Operation,
    OfficeWorkload,
    EntraService,
    EventSource,
    EventName,
    AwsAccount,
    Channel,
    EventId,
    Provider,
    UtcTime,
    OsqueryClock,
    ZeekPath,
    ZeekOrigin,
    ZeekSensor,
}

impl ProductField {
    pub(crate) const COUNT: usize = Self::ZeekSensor as usize + 1;
}

pub(crate) fn role(name: &[u8]) -> Option<Role> {
    // This is `folded` without its branches: every key of every event comes through here.
    let mut buffer = [0; 32];
    let name = Some(name.trim_ascii_start()).filter(|name| name.len() < buffer.len())?;
    buffer[0] = *name.first()?;
    let mut length = usize::from(is_sigil(&buffer[0]));
    for byte in name {
        buffer[length] = byte.to_ascii_lowercase();
        length += usize::from(is_letter(byte));
    }
    Some(match &buffer[..length] {
        b"_time" => Role::Time(0),
        b"@timestamp" => Role::Time(1),
        b"timecreated" | b"systemtime" => Role::Time(2),
        b"eventtime" | b"creationtime" | b"unixtime" | b"_realtimetimestamp" => Role::Time(3),
        b"timestamp" | b"ts" | b"timestamputc" | b"eventtimestamp" => Role::Time(4),
        b"timegenerated" | b"activitydatetime" | b"createddatetime" | b"published" => Role::Time(5),
        b"datetime" | b"dateandtime" | b"datetimeutc" | b"time" | b"timeutc" => Role::Time(6),
        b"creationdate" | b"date" | b"dateutc" => Role::Time(7),

        b"hostname" | b"_hostname" | b"computer" | b"computername" | b"machinename" => {
            Role::Host(0)
        }
        b"hostidentifier" | b"host" => Role::Host(1),
        b"devicename" | b"devname" => Role::Host(2),

        b"result" | b"_source" | b"event" | b"system" | b"winlog" | b"id" => Role::Group,
        other => Role::Product(product_field(other)?),
    })
}

fn product_field(folded_name: &[u8]) -> Option<ProductField> {
    Some(match folded_name {
        b"_raw" => ProductField::SplunkRaw,
        b"source" => ProductField::Source,
        b"sourcetype" => ProductField::Sourcetype,
        b"auditdata" => ProductField::AuditData,
        b"workload" => ProductField::Workload,
        b"operation" => ProductField::Operation,
        b"officeworkload" => ProductField::OfficeWorkload,
        b"loggedbyservice" => ProductField::EntraService,
        b"eventsource" => ProductField::EventSource,
        b"eventname" => ProductField::EventName,
        b"recipientaccountid" => ProductField::AwsAccount,
        b"channel" | b"logname" => ProductField::Channel,
        b"eventid" | b"eventcode" => ProductField::EventId,
        b"providername" => ProductField::Provider,
        b"utctime" => ProductField::UtcTime,
        b"calendartime" => ProductField::OsqueryClock,
        b"_path" | b"@stream" => ProductField::ZeekPath,
        b"idorigh" | b"fuid" => ProductField::ZeekOrigin,
        b"@system" | b"_systemname" => ProductField::ZeekSensor,
        _ => return None,
    })
}

/// Lower case, with no punctuation but a leading `_` or `@`.
fn folded(name: &[u8]) -> impl Iterator<Item = u8> {
    let name = name.trim_ascii_start();
    let sigil = name.first().copied().filter(is_sigil);
    let letters = name.iter().filter(|byte| is_letter(byte));
    sigil.into_iter().chain(letters.map(u8::to_ascii_lowercase))
}

fn is_sigil(byte: &u8) -> bool {
    matches!(byte, b'_' | b'@')
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() | !byte.is_ascii()
}

pub(crate) fn same(name: &[u8], other: &str) -> bool {
    folded(name).eq(folded(other.as_bytes()))
}

pub(crate) fn contains(name: &[u8], word: &str) -> bool {
    name.windows(word.len())
        .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

pub(crate) fn sounds_like_time(name: &[u8]) -> bool {
    ["time", "date", "created"]
        .iter()
        .any(|word| contains(name, word))
        || [&b"_at"[..], b"At", b"_ts"]
            .iter()
            .any(|ending| name.ends_with(ending))
}

/// Names for when something other than the event happened, or will.
pub(crate) fn is_other_time(name: &[u8]) -> bool {
    ["expir", "birth", "valid", "until", "next", "export"]
        .iter()
        .any(|word| contains(name, word))
}
