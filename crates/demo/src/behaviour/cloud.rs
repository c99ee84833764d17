//! Calls to AWS.

use serde_json::{Value, json};

use crate::formats::cloud::{AwsCall, AwsCaller, access_key_id, call};
use crate::script::Script;

/// Looks around, and tries in vain to stop the trail.
pub(crate) fn survey() -> Vec<AwsCall> {
    vec![
        call("sts", "GetCallerIdentity", Value::Null),
        call("iam", "ListUsers", Value::Null),
        call("cloudtrail", "StopLogging", json!({"name": "main-trail"})).denied(),
    ]
}

/// Makes the calls in `first`, and then a user with a policy and a key.
pub(crate) fn create_user(
    script: &mut Script<'_>,
    caller: AwsCaller<'_>,
    first: Vec<AwsCall>,
    name: &str,
    policy: &str,
) {
    let user = json!({"userName": name});
    let grant = json!({"userName": name, "policyArn": format!("arn:aws:iam::aws:policy/{policy}")});
    let key = json!({"accessKey": {"userName": name, "accessKeyId": access_key_id(name)}});
    let steps = [
        call("iam", "CreateUser", user.clone()),
        call("iam", "AttachUserPolicy", grant),
        call("iam", "CreateAccessKey", user).answered(key),
    ];
    for step in first.into_iter().chain(steps) {
        script.aws(caller, step);
        script.pause(40);
    }
}

pub(crate) fn read_secrets(
    script: &mut Script<'_>,
    caller: AwsCaller<'_>,
    secrets: &[impl AsRef<str>],
) {
    script.aws(caller, call("secretsmanager", "ListSecrets", Value::Null));
    for secret in secrets {
        script.pause(12);
        script.aws(
            caller,
            call(
                "secretsmanager",
                "GetSecretValue",
                json!({"secretId": secret.as_ref()}),
            ),
        );
    }
}

/// `owner` opens a bucket to everyone with `grant`, and `reader` then fetches objects from it.
pub(crate) fn publish_bucket(
    script: &mut Script<'_>,
    (owner, grant): (AwsCaller<'_>, AwsCall),
    bucket: &str,
    reader: AwsCaller<'_>,
    objects: &[String],
) {
    let named = json!({"bucketName": bucket});
    script.aws(
        owner,
        call("s3", "DeleteBucketPublicAccessBlock", named.clone()),
    );
    script.pause(20);
    script.aws(owner, grant);
    script.pause(240);
    script.aws(reader, call("s3", "ListObjects", named));
    for key in objects {
        script.pause(30);
        script.aws(
            reader,
            call("s3", "GetObject", json!({"bucketName": bucket, "key": key})),
        );
    }
}

/// The objects that hold the customers of the last few days, the oldest first.
pub(crate) fn customer_exports(script: &Script<'_>, days: u32) -> Vec<String> {
    let today = script.now().on(script.company.midnight);
    (1..=days)
        .rev()
        .map(|ago| format!("daily/customers-{}.csv", today.date_before(ago)))
        .collect()
}

pub(crate) struct Instances<'a> {
    pub(crate) kind: &'a str,
    pub(crate) image: &'a str,
    pub(crate) count: u32,
    pub(crate) name: &'a str,
}

/// Asks for the instances in each region, which allows it or not.
pub(crate) fn launch(
    script: &mut Script<'_>,
    caller: AwsCaller<'_>,
    instances: &Instances<'_>,
    regions: &[(&str, bool)],
) {
    let Instances {
        kind,
        image,
        count,
        name,
    } = instances;
    for &(region, allowed) in regions {
        let request = json!({
            "instanceType": kind,
            "instancesSet": {"items": [{"imageId": image, "minCount": count, "maxCount": count}]},
            "tagSpecificationSet": {"items": [{"tags": [{"key": "Name", "value": name}]}]},
        });
        let launch = call("ec2", "RunInstances", request);
        let launch = if allowed { launch } else { launch.denied() };
        script.aws(AwsCaller { region, ..caller }, launch);
        script.pause(50);
    }
}
