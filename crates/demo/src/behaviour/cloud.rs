//! What the intruder does with the AWS key from the web server.

use serde_json::{Value, json};

use super::OPERATOR;
use crate::clock::at;
use crate::formats::cloud::{AwsCaller, Principal, access_key_id, bucket_acl, call};
use crate::routine::CLOUD_ADMIN;
use crate::script::Script;

const BACKDOOR_USER: &str = "support-sync";
const BUCKET: &str = "example-customer-exports";

const STOLEN_KEY: AwsCaller = AwsCaller {
    principal: Principal::User("web-deploy"),
    address: OPERATOR,
    agent: "aws-cli/2.15.30 Python/3.11.8 Linux/6.6.9-amd64",
    region: "us-east-1",
};
const BACKDOOR: AwsCaller = AwsCaller {
    principal: Principal::User(BACKDOOR_USER),
    ..STOLEN_KEY
};

pub(super) fn create_backdoor_user(script: &mut Script) {
    script.attack(at(12, 48), "iam-backdoor-user");
    let user = json!({"userName": BACKDOOR_USER});
    let policy = "arn:aws:iam::aws:policy/AdministratorAccess";
    let key = json!({"accessKey": {"userName": BACKDOOR_USER, "accessKeyId": access_key_id(BACKDOOR_USER)}});
    for step in [
        call("sts", "GetCallerIdentity", Value::Null),
        call("iam", "ListUsers", Value::Null),
        call("cloudtrail", "StopLogging", json!({"name": "main-trail"})).denied(),
        call("iam", "CreateUser", user.clone()),
        call(
            "iam",
            "AttachUserPolicy",
            json!({"userName": BACKDOOR_USER, "policyArn": policy}),
        ),
        call("iam", "CreateAccessKey", user).answered(key),
    ] {
        script.aws(STOLEN_KEY, step);
        script.pause(40);
    }
}

pub(super) fn read_secrets(script: &mut Script) {
    script.attack(at(12, 58), "secrets-read");
    script.aws(BACKDOOR, call("secretsmanager", "ListSecrets", Value::Null));
    for secret in [
        "prod/shop/database",
        "prod/payments/api-key",
        "prod/vpn/shared-secret",
    ] {
        script.pause(12);
        let read = call(
            "secretsmanager",
            "GetSecretValue",
            json!({"secretId": secret}),
        );
        script.aws(BACKDOOR, read);
    }
}

pub(super) fn open_bucket(script: &mut Script) {
    script.attack(at(13, 7), "public-bucket");
    let bucket = json!({"bucketName": BUCKET});
    script.aws(
        BACKDOOR,
        call("s3", "DeleteBucketPublicAccessBlock", bucket.clone()),
    );
    script.pause(20);
    script.aws(BACKDOOR, bucket_acl(BUCKET, true));
    script.pause(240);
    let downloader = AwsCaller {
        principal: Principal::Anonymous,
        address: "203.0.113.88",
        agent: "curl/8.5.0",
        ..STOLEN_KEY
    };
    script.aws(downloader, call("s3", "ListObjects", bucket));
    for day in 4..=9 {
        script.pause(30);
        let object =
            json!({"bucketName": BUCKET, "key": format!("daily/customers-2026-03-0{day}.csv")});
        script.aws(downloader, call("s3", "GetObject", object));
    }
    // An administrator closes the bucket, and looks no further. It is part of the same finding.
    script.go_to(at(14, 3));
    script.aws(CLOUD_ADMIN, bucket_acl(BUCKET, false));
}

pub(super) fn mine(script: &mut Script) {
    script.attack(at(15, 20), "cloud-mining");
    for (region, allowed) in [
        ("ap-south-1", true),
        ("sa-east-1", true),
        ("me-south-1", false),
    ] {
        let request = json!({
            "instanceType": "p3.16xlarge",
            "instancesSet": {"items": [{"imageId": "ami-0abcdef1234567890", "minCount": 8, "maxCount": 8}]},
            "tagSpecificationSet": {"items": [{"tags": [{"key": "Name", "value": "xmr-worker"}]}]},
        });
        let launch = call("ec2", "RunInstances", request);
        let launch = if allowed { launch } else { launch.denied() };
        script.aws(AwsCaller { region, ..BACKDOOR }, launch);
        script.pause(50);
    }
}
