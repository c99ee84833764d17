//! What an intruder does with the shop's AWS key, which is otherwise used from one address only.

use serde_json::json;

use super::{Indicators, Intruder};
use crate::behaviour::cloud::{self, Instances};
use crate::draw::{HEX, random_text, shuffled};
use crate::formats::cloud::{AwsCaller, Principal, bucket_acl, call};
use crate::seeded::names::{REGIONS, aws_agent, browser_agent, library_agent};
use crate::seeded::scene::Scene;

pub(super) fn create_backdoor(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let name = as_intruder(scene, intruder, create_user);
    intruder.backdoor_user = Some(name.clone());
    vec![name]
}

pub(super) fn steal_secrets(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    as_intruder(scene, intruder, read_secrets)
}

pub(super) fn open_exports(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let (bucket, days) = (
        &scene.company.aws.exports_bucket,
        scene.amount([9..13, 4..7, 1..3]),
    );
    let exports = cloud::customer_exports(&scene.script, days);
    vec![as_intruder(scene, intruder, |scene, caller| {
        publish(scene, caller, bucket, &exports)
    })]
}

pub(super) fn mine(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    as_intruder(scene, intruder, launch)
}

/// The administrator does all the same things, from the office or from home and under an approved change.
pub(super) fn look_alikes(scene: &mut Scene<'_>) {
    let company = scene.company;
    scene.look_alikes(6, |scene| {
        let name = as_admin(
            scene,
            "checks the trail's guard, and adds a user for a supplier",
            create_user,
        );
        // The supplier then tries its key, from an address that is new.
        let (address, agent) = (scene.address(), aws_agent(scene.rng()));
        let supplier = AwsCaller {
            principal: Principal::User(&name),
            address: &address,
            agent: &agent,
            ..company.cloud_admin()
        };
        scene.script.pause(300);
        scene
            .script
            .aws(supplier, call("ec2", "DescribeInstances", json!(null)));
    });
    scene.look_alikes(4, |scene| {
        as_admin(scene, "reviews the secrets", read_secrets);
    });
    // What is published holds nothing private.
    scene.look_alikes(6, |scene| {
        let bucket = format!(
            "{}-{}",
            company.windows_domain.to_lowercase(),
            scene.name().joined()
        );
        let files: Vec<_> = (0..scene.rng().u8(1..4))
            .map(|_| format!("brochures/{}.pdf", scene.name().dashed()))
            .collect();
        as_admin(scene, "publishes brochures", |scene, caller| {
            publish(scene, caller, &bucket, &files)
        });
    });
    scene.look_alikes(6, |scene| {
        as_admin(scene, "starts instances to train a model", launch);
    });
    // The export job handles the private objects too, from its usual address.
    let exporter = AwsCaller {
        principal: Principal::Role(&company.aws.export_role),
        ..company.shop_caller()
    };
    scene.look_alikes(2, |scene| {
        for key in cloud::customer_exports(&scene.script, 12) {
            let export = json!({"bucketName": company.aws.exports_bucket, "key": key});
            scene.script.aws(exporter, call("s3", "HeadObject", export));
            scene.script.pause(30);
        }
    });
    // Even the smallest dataset must show where the shop's key belongs.
    scene.look_alikes(12, |scene| {
        let image = json!({"bucketName": company.aws.assets_bucket, "key": format!("product-{}.jpg", scene.rng().u16(1..400))});
        scene.script.aws(company.shop_caller(), call("s3", "GetObject", image));
    });
}

fn as_intruder<T>(
    scene: &mut Scene<'_>,
    intruder: &Intruder<'_>,
    act: impl FnOnce(&mut Scene<'_>, AwsCaller<'_>) -> T,
) -> T {
    let (company, own_agent) = (scene.company, aws_agent(scene.rng()));
    let user = intruder
        .backdoor_user
        .as_ref()
        .unwrap_or(&company.aws.shop_user);
    let agent = scene.by_difficulty([&own_agent, &own_agent, &company.aws.shop_agent]);
    act(
        scene,
        AwsCaller {
            principal: Principal::User(user),
            address: &intruder.cloud_address,
            agent,
            region: company.aws.region,
        },
    )
}

fn as_admin<T>(
    scene: &mut Scene<'_>,
    work: &str,
    act: impl FnOnce(&mut Scene<'_>, AwsCaller<'_>) -> T,
) -> T {
    let company = scene.company;
    let (address, agent) = (
        company.address_of(scene.rng(), &company.it_admin),
        aws_agent(scene.rng()),
    );
    scene.announce(&format!("{} {work}", company.aws.admin));
    act(
        scene,
        AwsCaller {
            address,
            agent: &agent,
            ..company.cloud_admin()
        },
    )
}

/// Gives the new user's name.
fn create_user(scene: &mut Scene<'_>, caller: AwsCaller<'_>) -> String {
    let (name, mut survey) = (scene.name().dashed(), cloud::survey());
    survey.truncate(scene.by_difficulty([3, 2, 0]));
    let policy = scene.pick(&["AdministratorAccess", "PowerUserAccess"]);
    let policy = scene.by_difficulty(["AdministratorAccess", policy, "PowerUserAccess"]);
    cloud::create_user(&mut scene.script, caller, survey, &name, policy);
    name
}

/// Gives the names of the secrets.
fn read_secrets(scene: &mut Scene<'_>, caller: AwsCaller<'_>) -> Vec<String> {
    let secrets: Vec<_> = (0..scene.amount([7..11, 3..6, 1..3]))
        .map(|_| scene.name().secret())
        .collect();
    cloud::read_secrets(&mut scene.script, caller, &secrets);
    secrets
}

/// Gives the address of whoever then reads the objects.
fn publish(
    scene: &mut Scene<'_>,
    owner: AwsCaller<'_>,
    bucket: &str,
    objects: &[String],
) -> String {
    let grant = if scene.amount([0..1, 0..2, 1..2]) == 0 {
        bucket_acl(&scene.company.aws.account, bucket, true)
    } else {
        let statement = json!({"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]});
        call(
            "s3",
            "PutBucketPolicy",
            json!({"bucketName": bucket, "bucketPolicy": {"Statement": [statement]}}),
        )
    };
    let agents = [
        library_agent(scene.rng()),
        library_agent(scene.rng()),
        browser_agent(scene.rng()),
    ];
    let (address, agent) = (scene.address(), scene.by_difficulty(agents));
    let reader = AwsCaller {
        principal: Principal::Anonymous,
        address: &address,
        agent: &agent,
        ..owner
    };
    cloud::publish_bucket(&mut scene.script, (owner, grant), bucket, reader, objects);
    address
}

/// Gives the instances' name and image.
fn launch(scene: &mut Scene<'_>, caller: AwsCaller<'_>) -> Vec<String> {
    let (name, image) = (
        scene.name().dashed(),
        format!("ami-0{}", random_text(scene.rng(), HEX, 16)),
    );
    let kinds = [
        ["p3.16xlarge", "p4d.24xlarge"],
        ["g5.12xlarge", "p3.8xlarge"],
        ["g4dn.xlarge", "g5.xlarge"],
    ];
    let kind = scene.pick(&scene.by_difficulty(kinds));
    let instances = Instances {
        kind,
        image: &image,
        count: scene.amount([8..17, 3..7, 1..3]),
        name: &name,
    };
    let mut regions = vec![(caller.region, true)];
    let others = shuffled(
        scene.rng(),
        REGIONS
            .into_iter()
            .filter(|region| *region != caller.region),
    );
    let more = scene.amount([4..6, 1..3, 0..1]) as usize;
    regions.extend(
        others
            .into_iter()
            .take(more)
            .map(|region| (region, scene.rng().u8(..4) != 0)),
    );
    cloud::launch(&mut scene.script, caller, &instances, &regions);
    vec![name, image]
}
