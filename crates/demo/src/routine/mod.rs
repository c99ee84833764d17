//! The ordinary traffic that makes up nearly all of the day.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::clock::{HOUR_MILLIS, Time};
use crate::company::{
    BASTION, BROWSERS, DATABASE, DOMAIN_CONTROLLER, FILE_SERVER, OFFICE_ADDRESS, SERVICES,
    WEB_SERVER, any_staff, visitor_address,
};
use crate::formats::cloud::{self, AwsCaller, Principal, SignIn, call};
use crate::formats::network::{self, Answer, Flow};
use crate::formats::unix::{self, Request};
use crate::formats::windows::{
    self, Action, Audit, EXPLORER, OUTLOOK, Process, SERVICES_EXE, WORD,
};
use crate::formats::{Line, pick};

pub(crate) const CLOUD_ADMIN: AwsCaller = AwsCaller {
    principal: Principal::User("cloudadmin01"),
    address: OFFICE_ADDRESS,
    agent: "aws-cli/2.33.4 Python/3.13.11 Windows/11",
    region: "us-east-1",
};
const EDGE: &str = r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe";
const SVCHOST: &str = r"C:\Windows\System32\svchost.exe";

/// How busy each hour is.
const HOURLY_LOAD: [u64; 24] = [
    2, 2, 2, 2, 2, 2, 3, 5, 9, 12, 12, 12, 10, 11, 12, 12, 11, 8, 5, 4, 3, 3, 2, 2,
];

type Activity = fn(&mut Rng, Time) -> Line;

/// Each activity with its weight by day and by night, when only servers and visitors are about.
const ACTIVITIES: [(Activity, u32, u32); 10] = [
    (name_lookup, 28, 14),
    (shop_visit, 20, 30),
    (connection, 15, 14),
    (server_message, 13, 28),
    (workstation_event, 9, 0),
    (aws_call, 5, 10),
    (file_share_logon, 3, 0),
    (windows_server_event, 3, 4),
    (staff_sign_in, 2, 0),
    (mailbox_use, 2, 0),
];

/// Exactly `count` events in time order, drawn as they are needed.
pub(crate) fn events(seed: u64, count: u64) -> impl Iterator<Item = Line> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(move |index| {
        let time = time_of(&mut rng, index, count);
        draw_activity(&mut rng, time)(&mut rng, time)
    })
}

/// A random time in the `index`th of `count` slices of the day, which each hold the same load.
fn time_of(rng: &mut Rng, index: u64, count: u64) -> Time {
    let hour = u64::from(HOUR_MILLIS);
    let whole_load = HOURLY_LOAD.iter().sum::<u64>() * hour;
    let scaled = u128::from(index) * u128::from(whole_load) + u128::from(rng.u64(..whole_load));
    let mut load_before = (scaled / u128::from(count)) as u64;
    let mut millis = 0;
    for load in HOURLY_LOAD {
        let spent = load_before.min(load * hour);
        millis += spent / load;
        load_before -= spent;
    }
    Time {
        millis_since_midnight: millis as u32,
    }
}

fn is_office_open(time: Time) -> bool {
    (7..19).contains(&(time.millis_since_midnight / HOUR_MILLIS))
}

fn draw_activity(rng: &mut Rng, time: Time) -> Activity {
    let mut remaining = rng.u32(..100);
    for (activity, by_day, by_night) in ACTIVITIES {
        let weight = if is_office_open(time) {
            by_day
        } else {
            by_night
        };
        if remaining < weight {
            return activity;
        }
        remaining -= weight;
    }
    name_lookup
}

fn name_lookup(rng: &mut Rng, time: Time) -> Line {
    let client = match rng.u8(..12) {
        0 => pick(rng, &[WEB_SERVER, FILE_SERVER, BASTION]),
        _ => any_staff(rng).workstation,
    };
    let (name, answer) = match rng.u8(..20) {
        0 => ("wpad.corp.example.com", Answer::NoSuchName),
        1..=3 => (
            "fs01.corp.example.com",
            Answer::Address(FILE_SERVER.address),
        ),
        _ => {
            let (name, address) = pick(rng, &SERVICES);
            (name, Answer::Address(address))
        }
    };
    network::dns(rng, time, client.address, name, answer)
}

fn shop_visit(rng: &mut Rng, time: Time) -> Line {
    let product = rng.u16(1..400);
    let (method, path, status) = match rng.u8(..40) {
        0 => (
            "GET",
            pick(rng, &["/wp-login.php", "/.git/config", "/favicon.png"]).into(),
            404,
        ),
        1..=2 => ("POST", "/cart.php".into(), 302),
        3 => ("POST", "/checkout.php".into(), 200),
        4..=7 => {
            let word = pick(
                rng,
                &["kettle", "union+jack+mug", "select+teas", "gift+card"],
            );
            ("GET", format!("/search.php?q={word}"), 200)
        }
        8..=13 => ("GET", "/".into(), 200),
        14..=19 => (
            "GET",
            pick(rng, &["/static/shop.css", "/static/shop.js"]).into(),
            200,
        ),
        20..=26 => ("GET", format!("/uploads/product-{product}.jpg"), 200),
        _ => ("GET", format!("/product.php?id={product}"), 200),
    };
    let request = Request {
        client: &visitor_address(rng),
        method,
        path: &path,
        status,
        bytes: if status == 200 {
            rng.u32(1800..24_000)
        } else {
            196
        },
        referrer: pick(
            rng,
            &[
                "-",
                "https://www.example.com/",
                "https://www.search.example/",
            ],
        ),
        agent: pick(rng, &BROWSERS),
    };
    unix::access(time, request)
}

fn connection(rng: &mut Rng, time: Time) -> Line {
    let workstation = any_staff(rng).workstation.address;
    let (from, to, port) = match rng.u8(..10) {
        0..=1 => (WEB_SERVER.address, DATABASE.address, 5432),
        2..=3 if is_office_open(time) => (workstation, FILE_SERVER.address, 445),
        _ => (workstation, pick(rng, &SERVICES).1, 443),
    };
    let flow = Flow {
        from,
        to,
        port,
        sent: rng.u64(300..900) << rng.u8(..6),
        received: rng.u64(900..4000) << rng.u8(..9),
    };
    network::flow(rng, time, flow)
}

fn server_message(rng: &mut Rng, time: Time) -> Line {
    let server = pick(rng, &[WEB_SERVER, DATABASE, BASTION]);
    let port = rng.u16(32_768..61_000);
    let (machine, program, message) = match rng.u8(..20) {
        // The internet guesses at every open SSH port, and never gets in.
        0..=2 => {
            let user = pick(rng, &["admin", "test", "oracle", "ubuntu"]);
            let from = visitor_address(rng);
            let failure =
                format!("Failed password for invalid user {user} from {from} port {port} ssh2");
            (BASTION, "sshd", failure)
        }
        3 if is_office_open(time) => {
            let (user, from) = pick(rng, &[("dev01", "10.20.1.61"), ("itadmin01", "10.20.1.71")]);
            (
                server,
                "sshd",
                format!("Accepted publickey for {user} from {from} port {port} ssh2"),
            )
        }
        3..=7 => {
            let job = pick(
                rng,
                &[
                    "/usr/local/bin/collect-metrics",
                    "/usr/lib/php/sessionclean",
                ],
            );
            (server, "CRON", format!("(root) CMD ({job})"))
        }
        8..=11 => {
            let buffers = rng.u16(3..900);
            (
                DATABASE,
                "postgres",
                format!("LOG:  checkpoint complete: wrote {buffers} buffers"),
            )
        }
        12..=16 => {
            let (order, total) = (rng.u32(100_000..999_999), rng.u16(5..300));
            let from = visitor_address(rng);
            let sale = format!(
                "action=checkout order={order} total={total}.00 src={from} status=\"paid in full\""
            );
            (WEB_SERVER, "shop", sale)
        }
        _ => {
            let unit = pick(rng, &["logrotate", "fstrim", "apt-daily", "man-db"]);
            (
                server,
                "systemd",
                format!("{unit}.service: Deactivated successfully."),
            )
        }
    };
    unix::syslog(rng, time, machine, program, &message)
}

fn workstation_event(rng: &mut Rng, time: Time) -> Line {
    let staff = any_staff(rng);
    let document = format!(
        r"C:\Users\{}\Documents\notes-{}.docx",
        staff.account,
        rng.u8(1..60)
    );
    let (account, image, action) = match rng.u8(..12) {
        0..=1 => (
            staff.account,
            EXPLORER,
            Action::Starts(pick(rng, &[EDGE, OUTLOOK]), ""),
        ),
        2 => (staff.account, EXPLORER, Action::Starts(WORD, &document)),
        3 => (
            staff.account,
            EDGE,
            Action::Starts(EDGE, "--type=renderer --lang=en-US"),
        ),
        4..=5 => (
            "SYSTEM",
            SERVICES_EXE,
            Action::Starts(SVCHOST, "-k netsvcs -p"),
        ),
        6 => (staff.account, WORD, Action::CreatesFile(&document)),
        7 => {
            let key = r"HKLM\System\CurrentControlSet\Services\BITS\Start";
            (
                "SYSTEM",
                SERVICES_EXE,
                Action::SetsRegistry(key, "DWORD (0x00000003)"),
            )
        }
        _ => (
            staff.account,
            EDGE,
            Action::Connects(pick(rng, &SERVICES).1, 443),
        ),
    };
    let process = Process {
        machine: staff.workstation,
        account,
        image,
    };
    windows::sysmon(rng, time, process, action)
}

fn windows_server_event(rng: &mut Rng, time: Time) -> Line {
    let share = pick(rng, &["Finance", "Legal", "Sales"]);
    let file = format!(r"D:\Shares\{share}\report-{:03}.xlsx", rng.u8(1..200));
    let server = pick(rng, &[DOMAIN_CONTROLLER, FILE_SERVER]);
    let (machine, image, action) = match rng.u8(..4) {
        0..=1 if is_office_open(time) => (FILE_SERVER, "System", Action::CreatesFile(&file)),
        0..=2 => (
            server,
            SERVICES_EXE,
            Action::Starts(SVCHOST, "-k LocalService -p"),
        ),
        _ => {
            let key = r"HKLM\System\CurrentControlSet\Services\W32Time\Config\LastKnownGoodTime";
            (server, SVCHOST, Action::SetsRegistry(key, "QWORD"))
        }
    };
    let process = Process {
        machine,
        account: "SYSTEM",
        image,
    };
    windows::sysmon(rng, time, process, action)
}

fn file_share_logon(rng: &mut Rng, time: Time) -> Line {
    let staff = any_staff(rng);
    let logon = Audit::NetworkLogon {
        account: staff.account,
        from: staff.workstation,
        package: "Kerberos",
    };
    windows::security(time, pick(rng, &[FILE_SERVER, DOMAIN_CONTROLLER]), logon)
}

fn aws_call(rng: &mut Rng, time: Time) -> Line {
    let service = |principal| AwsCaller {
        principal,
        address: "192.0.2.80",
        agent: "aws-sdk-php/3.369.2 OS/Linux",
        ..CLOUD_ADMIN
    };
    let (shop, exporter) = (Principal::User("web-deploy"), Principal::Role("export-job"));
    let object = |bucket: &str, key: String| json!({"bucketName": bucket, "key": key});
    let number = rng.u16(1..400);
    let (caller, request) = match rng.u8(..12) {
        0..=1 if is_office_open(time) => {
            let (service, name) = pick(
                rng,
                &[
                    ("ec2", "DescribeInstances"),
                    ("s3", "ListBuckets"),
                    ("iam", "ListRoles"),
                ],
            );
            (CLOUD_ADMIN, call(service, name, Value::Null))
        }
        0..=3 => {
            let part = object("example-customer-exports", format!("parts/{number}.csv"));
            (service(exporter), call("s3", "PutObject", part))
        }
        4 => {
            let secret = json!({"secretId": "prod/shop/database"});
            (
                service(shop),
                call("secretsmanager", "GetSecretValue", secret),
            )
        }
        _ => {
            let image = object("example-shop-assets", format!("product-{number}.jpg"));
            (service(shop), call("s3", "GetObject", image))
        }
    };
    cloud::cloudtrail(rng, time, caller, request)
}

fn staff_sign_in(rng: &mut Rng, time: Time) -> Line {
    let attempt = SignIn {
        account: any_staff(rng).account,
        address: OFFICE_ADDRESS,
        country: "GB",
        application: pick(
            rng,
            &["Office 365 Exchange Online", "Microsoft Teams", "CRM"],
        ),
        legacy_protocol: false,
        succeeded: rng.u8(..25) != 0,
    };
    cloud::sign_in(rng, time, attempt)
}

fn mailbox_use(rng: &mut Rng, time: Time) -> Line {
    let who = (any_staff(rng).account, OFFICE_ADDRESS);
    let operation = pick(rng, &["Send", "MailItemsAccessed", "MoveToDeletedItems"]);
    let subject = pick(
        rng,
        &[
            "Weekly figures",
            "Re: invoice query",
            "Team meeting",
            "Holiday rota",
        ],
    );
    cloud::mailbox_audit(rng, time, who, operation, &[("Subject", subject)])
}
