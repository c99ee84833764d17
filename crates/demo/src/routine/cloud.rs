//! Ordinary use of AWS, Entra ID and the mailboxes.

use serde_json::{Value, json};

use crate::draw::pick;
use crate::formats::cloud::{self, AwsCaller, Principal, SignIn, call};
use crate::formats::{Line, Moment};

pub(super) fn aws_call(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let aws = &company.aws;
    if let Some(tail) = company.sometimes_tail(now.rng) {
        return tail.aws_call(now);
    }
    let exporter = AwsCaller {
        principal: Principal::Role(&aws.export_role),
        ..company.shop_caller()
    };
    let object = |bucket: &str, key: String| json!({"bucketName": bucket, "key": key});
    let number = now.rng.u16(1..400);
    let (caller, request) = match now.rng.u8(..12) {
        0..=1 if now.is_office_open() => {
            let (service, name) = pick(
                now.rng,
                &[
                    ("ec2", "DescribeInstances"),
                    ("s3", "ListBuckets"),
                    ("iam", "ListRoles"),
                ],
            );
            (company.cloud_admin(), call(service, name, Value::Null))
        }
        0..=3 => {
            let part = object(&aws.exports_bucket, format!("parts/{number}.csv"));
            (exporter, call("s3", "PutObject", part))
        }
        4 => {
            let secret = json!({"secretId": aws.shop_secret});
            (
                company.shop_caller(),
                call("secretsmanager", "GetSecretValue", secret),
            )
        }
        _ => {
            let image = object(&aws.assets_bucket, format!("product-{number}.jpg"));
            (company.shop_caller(), call("s3", "GetObject", image))
        }
    };
    cloud::cloudtrail(now, caller, request)
}

pub(super) fn staff_sign_in(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let staff = company.any_staff(now.rng);
    let attempt = SignIn {
        account: &staff.account,
        address: company.address_of(now.rng, staff),
        country: company.country,
        application: pick(
            now.rng,
            &["Office 365 Exchange Online", "Microsoft Teams", "CRM"],
        ),
        legacy_protocol: false,
        succeeded: now.rng.u8(..25) != 0,
    };
    cloud::sign_in(now, attempt)
}

pub(super) fn mailbox_use(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let staff = company.any_staff(now.rng);
    let who = (staff.account.as_str(), company.address_of(now.rng, staff));
    let operation = pick(
        now.rng,
        &["Send", "MailItemsAccessed", "MoveToDeletedItems"],
    );
    let subject = pick(
        now.rng,
        &[
            "Weekly figures",
            "Re: invoice query",
            "Team meeting",
            "Holiday rota",
        ],
    );
    cloud::mailbox_audit(now, who, operation, &[("Subject", subject)])
}
