//! Ordinary traffic on the network, in the shop and on the Linux servers.

use crate::company::BROWSERS;
use crate::draw::pick;
use crate::formats::network::{self, Answer, Flow};
use crate::formats::unix::{self, Request};
use crate::formats::{Line, Moment};

pub(super) fn name_lookup(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let client = match now.rng.u8(..12) {
        0 => pick(
            now.rng,
            &[&company.web_server, &company.file_server, &company.bastion],
        ),
        _ => &company.any_staff(now.rng).workstation,
    };
    let (name, answer) = match now.rng.u8(..20) {
        0 => (company.internal_name("wpad"), Answer::NoSuchName),
        1..=3 => (
            company.internal_name(&company.file_server.name),
            Answer::Address(&company.file_server.address),
        ),
        _ => {
            let site = company.any_site(now.rng);
            (site.name.clone(), Answer::Address(&site.address))
        }
    };
    network::dns(now, &client.address, &name, answer)
}

pub(super) fn shop_visit(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    if let Some(tail) = company.sometimes_tail(now.rng) {
        return tail.shop_visit(now);
    }
    let product = now.rng.u16(1..400);
    let (method, path, status) = match now.rng.u8(..40) {
        0 => (
            "GET",
            pick(now.rng, &["/wp-login.php", "/.git/config", "/favicon.png"]).into(),
            404,
        ),
        1..=2 => ("POST", "/cart.php".into(), 302),
        3 => ("POST", "/checkout.php".into(), 200),
        4..=7 => {
            let word = pick(
                now.rng,
                &["kettle", "union+jack+mug", "select+teas", "gift+card"],
            );
            ("GET", format!("/search.php?q={word}"), 200)
        }
        8..=13 => ("GET", "/".into(), 200),
        14..=19 => (
            "GET",
            pick(now.rng, &["/static/shop.css", "/static/shop.js"]).into(),
            200,
        ),
        20..=26 => ("GET", format!("/uploads/product-{product}.jpg"), 200),
        _ => ("GET", format!("/product.php?id={product}"), 200),
    };
    let (shop, search) = (
        format!("https://www.{}/", company.domain),
        format!("https://{}/", company.search_engine),
    );
    let request = Request {
        client: &company.visitor_address(now.rng),
        method,
        path: &path,
        status,
        bytes: if status == 200 {
            now.rng.u32(1800..24_000)
        } else {
            196
        },
        referrer: pick(now.rng, &["-", &shop, &search]),
        agent: pick(now.rng, &BROWSERS),
    };
    unix::access(now, request)
}

pub(super) fn connection(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let workstation = &company.any_staff(now.rng).workstation.address;
    let (from, to, port) = match now.rng.u8(..10) {
        0..=1 => (&company.web_server.address, &company.database.address, 5432),
        2..=3 if now.is_office_open() => (workstation, &company.file_server.address, 445),
        _ => (workstation, &company.any_site(now.rng).address, 443),
    };
    let mut flow = Flow {
        from,
        to,
        port,
        sent: now.rng.u64(300..900) << now.rng.u8(..6),
        received: now.rng.u64(900..4000) << now.rng.u8(..9),
    };
    if company.tail.is_some() {
        // The shifts leave round numbers, beside which a scripted flow's size would stand out.
        flow.sent += now.rng.u64(..flow.sent / 4);
        flow.received += now.rng.u64(..flow.received / 4);
    }
    network::flow(now, flow)
}

pub(super) fn server_message(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let server = pick(
        now.rng,
        &[&company.web_server, &company.database, &company.bastion],
    );
    let port = now.rng.u16(32_768..61_000);
    let (machine, program, message) = match now.rng.u8(..20) {
        // The internet guesses at every open SSH port, and never gets in.
        0..=2 => {
            let user = pick(now.rng, &["admin", "test", "oracle", "ubuntu"]);
            let from = company.visitor_address(now.rng);
            let failure =
                format!("Failed password for invalid user {user} from {from} port {port} ssh2");
            (&company.bastion, "sshd", failure)
        }
        3 if now.is_office_open() => {
            let staff = pick(now.rng, &[&company.developer, &company.it_admin]);
            let (user, from) = (&staff.account, &staff.workstation.address);
            (
                server,
                "sshd",
                format!("Accepted publickey for {user} from {from} port {port} ssh2"),
            )
        }
        3..=7 => {
            let job = pick(
                now.rng,
                &[
                    "/usr/local/bin/collect-metrics",
                    "/usr/lib/php/sessionclean",
                ],
            );
            (server, "CRON", format!("(root) CMD ({job})"))
        }
        8..=11 => {
            let buffers = now.rng.u16(3..900);
            (
                &company.database,
                "postgres",
                format!("LOG:  checkpoint complete: wrote {buffers} buffers"),
            )
        }
        12..=16 => {
            let (order, total) = (now.rng.u32(100_000..999_999), now.rng.u16(5..300));
            let from = company.visitor_address(now.rng);
            let sale = format!(
                "action=checkout order={order} total={total}.00 src={from} status=\"paid in full\""
            );
            (&company.web_server, "shop", sale)
        }
        _ => {
            let unit = pick(now.rng, &["logrotate", "fstrim", "apt-daily", "man-db"]);
            (
                server,
                "systemd",
                format!("{unit}.service: Deactivated successfully."),
            )
        }
    };
    unix::syslog(now, machine, program, &message)
}
