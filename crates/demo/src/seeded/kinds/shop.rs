//! SQL injection and a web shell.

use std::collections::BTreeMap;

use super::{Indicators, Intruder};
use crate::behaviour::shop::{self, Payload, SHELL_COMMANDS};
use crate::formats::unix::Request;
use crate::seeded::names::{browser_agent, library_agent};
use crate::seeded::scene::Scene;
use crate::seeded::tail::answer_bytes;

const REFUSAL_BYTES: u32 = 196;

pub(super) fn inject_sql(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let (agent, payloads) = (agent(scene), payloads(scene));
    let (page, product) = (
        request(scene, &intruder.web_address, &agent),
        scene.rng().u32(1..400),
    );
    shop::send_payloads(&mut scene.script, page, product, &payloads);
    vec![intruder.web_address.clone()]
}

pub(super) fn plant_shell(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let (agent, file) = (agent(scene), script_name(scene));
    let client = request(scene, &intruder.web_address, &agent);
    shop::upload(&mut scene.script, client, &file);
    use_shell(scene, client, &file);
    vec![file]
}

pub(super) fn look_alikes(scene: &mut Scene<'_>) {
    let company = scene.company;
    // A hired tester is announced, and everything that it tries is refused.
    scene.look_alikes(6, |scene| {
        let (address, agent) = (scene.address(), agent(scene));
        scene.announce(&format!(
            "test of the shop's firewall by our contractor from {address}"
        ));
        let refused = Request {
            status: 403,
            ..request(scene, &address, &agent)
        };
        let refuse = |(payload, _, _)| (payload, 403, REFUSAL_BYTES);
        let payloads: Vec<_> = payloads(scene).into_iter().map(refuse).collect();
        let (product, file) = (scene.rng().u32(1..400), script_name(scene));
        shop::send_payloads(&mut scene.script, refused, product, &payloads);
        use_shell(
            scene,
            Request {
                status: 404,
                ..refused
            },
            &file,
        );
    });
    // Staff upload pictures and papers, which cannot run.
    scene.look_alikes(6, |scene| {
        let (staff, agent) = (scene.employee(), agent(scene));
        let address = company.address_of(scene.rng(), staff);
        let client = request(scene, address, &agent);
        let file = format!(
            "{}.{}",
            scene.name().joined(),
            scene.pick(&["jpg", "png", "pdf"])
        );
        shop::upload(&mut scene.script, client, &file);
        scene.script.pause(30);
        scene.script.web(Request {
            path: &format!("/uploads/{file}"),
            ..client
        });
    });
    // The shop's own pages take commands too, and a mistyped link breaks a query.
    scene.look_alikes(3, |scene| {
        let agent = library_agent(scene.rng());
        let client = request(scene, &company.office_address, &agent);
        let path = &format!("/admin/{}?cmd=", script_name(scene));
        let commands = ["status", "reindex"].map(|command| (command, answer_bytes(scene.rng())));
        shop::send_commands(&mut scene.script, Request { path, ..client }, &commands);
    });
    scene.look_alikes(6, |scene| {
        let (address, agent) = (
            company.visitor_address(scene.rng()),
            browser_agent(scene.rng()),
        );
        let (client, product) = (request(scene, &address, &agent), scene.rng().u32(1..400));
        let typo = (scene.pick(&["%27", ")", "%22"]).to_owned(), 500, 312);
        shop::send_payloads(&mut scene.script, client, product, &[typo]);
    });
}

fn request<'a>(scene: &mut Scene<'_>, client: &'a str, agent: &'a str) -> Request<'a> {
    Request {
        client,
        method: "GET",
        path: "/",
        status: 200,
        bytes: answer_bytes(scene.rng()),
        referrer: "-",
        agent,
    }
}

fn agent(scene: &mut Scene<'_>) -> String {
    let tool = scene.pick(&["sqlmap/1", "Nuclei/3", "Ghauri/1"]);
    let rng = scene.rng();
    let agents = [
        format!("{tool}.{}.{}", rng.u8(..10), rng.u8(..13)),
        library_agent(rng),
        browser_agent(rng),
    ];
    scene.by_difficulty(agents)
}

fn script_name(scene: &mut Scene<'_>) -> String {
    format!(
        "{}.{}",
        scene.name().joined(),
        scene.pick(&["php", "php", "phtml"])
    )
}

fn payloads(scene: &mut Scene<'_>) -> Vec<Payload> {
    let plain = scene.pick(&["%20UNION%20ALL%20SELECT%20", "%20UNION%20SELECT%20"]);
    let disguised = scene.pick(&["%20uNiOn%2F**%2FsElEcT%20", "%0Aunion%0Aselect%20"]);
    let table = scene.pick(&["staff", "users", "admins", "accounts"]);
    let mut payloads = shop::injection(scene.by_difficulty([plain, plain, disguised]), table);
    // A tool guesses the database's name first, and an expert goes straight to the tables.
    let guesses = (1..=scene.amount([16..24, 0..3, 0..1])).map(|place| {
        (
            format!("%20AND%20ASCII(SUBSTR(current_database()%2C{place}%2C1))%3E96"),
            200,
            0,
        )
    });
    payloads.splice(3..3, guesses);
    payloads.drain(..scene.by_difficulty([0, 0, 7]));
    // Payloads that get the same page get answers of the same size.
    let mut sizes = BTreeMap::new();
    for (_, _, bytes) in payloads.iter_mut().filter(|it| it.1 == 200) {
        *bytes = *sizes
            .entry(*bytes)
            .or_insert_with(|| answer_bytes(scene.rng()));
    }
    payloads
}

fn use_shell(scene: &mut Scene<'_>, client: Request<'_>, file: &str) {
    let query = format!("?{}=", scene.pick(&["cmd", "c", "exec"]));
    // A quiet shell takes its commands in the body, which is not logged.
    let (method, query) =
        scene.by_difficulty([("GET", query.as_str()), ("GET", &query), ("POST", "")]);
    let commands: Vec<_> = SHELL_COMMANDS[scene.by_difficulty([0..5, 1..4, 2..4])]
        .iter()
        .map(|&(command, _)| {
            let bytes = if client.status == 200 {
                answer_bytes(scene.rng())
            } else {
                REFUSAL_BYTES
            };
            (if query.is_empty() { "" } else { command }, bytes)
        })
        .collect();
    let path = &format!("/uploads/{file}{query}");
    shop::send_commands(
        &mut scene.script,
        Request {
            method,
            path,
            ..client
        },
        &commands,
    );
}
