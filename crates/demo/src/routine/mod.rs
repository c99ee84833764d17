//! The ordinary traffic that makes up nearly all of the day.

mod cloud;
mod network;
mod windows;

use fastrand::Rng;

use crate::clock::{HOUR_MILLIS, Time};
use crate::company::Company;
use crate::formats::cloud::{CLOUDTRAIL, OFFICE_AUDIT, SIGN_INS};
use crate::formats::network::{DNS, FLOWS};
use crate::formats::unix::{ACCESS, SYSLOG};
use crate::formats::windows::{SECURITY, SYSMON_JSON, SYSMON_XML};
use crate::formats::{Line, Log, Moment};

/// How busy each hour is, from the one in which the office opens.
const HOURLY_LOAD: [u64; 24] = [
    5, 9, 12, 12, 12, 10, 11, 12, 12, 11, 8, 5, 4, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 3,
];

type Activity = fn(&mut Moment<'_>) -> Line;

/// Each log's activity, with its weight by day and by night, when only servers and visitors are about.
static ACTIVITIES: [(&Log, Activity, u32, u32); 10] = [
    (&DNS, network::name_lookup, 28, 14),
    (&ACCESS, network::shop_visit, 20, 30),
    (&FLOWS, network::connection, 15, 14),
    (&SYSLOG, network::server_message, 13, 28),
    (&SYSMON_XML, windows::workstation_event, 9, 0),
    (&CLOUDTRAIL, cloud::aws_call, 5, 10),
    (&SECURITY, windows::file_share_logon, 3, 0),
    (&SYSMON_JSON, windows::windows_server_event, 3, 4),
    (&SIGN_INS, cloud::staff_sign_in, 2, 0),
    (&OFFICE_AUDIT, cloud::mailbox_use, 2, 0),
];

/// Exactly `count` events in time order, drawn as they are needed.
pub(crate) fn events(company: &Company, mut rng: Rng, count: u64) -> impl Iterator<Item = Line> {
    (0..count).map(move |index| {
        let time = time_of(company, &mut rng, index, count);
        let mut now = Moment {
            company,
            rng: &mut rng,
            time,
        };
        draw_activity(&mut now).1(&mut now)
    })
}

/// One event of `log`, at a time when that log would have one.
pub(crate) fn event_of(company: &Company, rng: &mut Rng, log: &Log) -> Line {
    loop {
        let time = any_time(company, rng);
        let mut now = Moment { company, rng, time };
        let (drawn, activity) = draw_activity(&mut now);
        if drawn.bucket == log.bucket {
            return activity(&mut now);
        }
    }
}

/// A time of day, more likely a busy one.
pub(crate) fn any_time(company: &Company, rng: &mut Rng) -> Time {
    time_of(company, rng, 0, 1)
}

/// A random time in the `index`th of `count` slices of the day, which each hold the same load.
fn time_of(company: &Company, rng: &mut Rng, index: u64, count: u64) -> Time {
    let hour = u64::from(HOUR_MILLIS);
    let whole_load = HOURLY_LOAD.iter().sum::<u64>() * hour;
    let scaled = u128::from(index) * u128::from(whole_load) + u128::from(rng.u64(..whole_load));
    let mut load_before = (scaled / u128::from(count)) as u64;
    let mut loads = HOURLY_LOAD;
    loads.rotate_right(company.opening_hour as usize);
    let mut millis = 0;
    for load in loads {
        let spent = load_before.min(load * hour);
        millis += spent / load;
        load_before -= spent;
    }
    Time {
        millis_since_midnight: millis as u32,
    }
}

fn draw_activity(now: &mut Moment<'_>) -> (&'static Log, Activity) {
    let mut remaining = now.rng.u32(..100);
    let is_office_open = now.is_office_open();
    for (log, activity, by_day, by_night) in ACTIVITIES {
        let weight = if is_office_open { by_day } else { by_night };
        if remaining < weight {
            return (log, activity);
        }
        remaining -= weight;
    }
    (&DNS, network::name_lookup)
}
