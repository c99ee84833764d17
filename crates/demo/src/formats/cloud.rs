//! AWS CloudTrail, Entra ID sign-ins and Microsoft 365 audit records, as JSON.

use serde_json::{Value, json};

use super::{Line, Log, Moment, rng_for, uuid};
use crate::draw::{HEX, random_text};

pub(crate) static CLOUDTRAIL: Log = Log {
    bucket: "1",
    sourcetype: "aws:cloudtrail",
    source: "CloudTrail",
};
pub(crate) static SIGN_INS: Log = Log {
    bucket: "2",
    sourcetype: "azure:aad:signin",
    source: "graph:auditLogs/signIns",
};
pub(crate) static OFFICE_AUDIT: Log = Log {
    bucket: "3",
    sourcetype: "o365:management:activity",
    source: "o365:Audit.Exchange",
};

#[derive(Clone, Copy)]
pub(crate) enum Principal<'a> {
    User(&'a str),
    Role(&'a str),
    Anonymous,
}

/// Who calls AWS, from where and with what.
#[derive(Clone, Copy)]
pub(crate) struct AwsCaller<'a> {
    pub(crate) principal: Principal<'a>,
    pub(crate) address: &'a str,
    pub(crate) agent: &'a str,
    pub(crate) region: &'a str,
}

pub(crate) struct AwsCall {
    service: &'static str,
    name: &'static str,
    request: Value,
    response: Value,
    denied: bool,
}

pub(crate) fn call(service: &'static str, name: &'static str, request: Value) -> AwsCall {
    AwsCall {
        service,
        name,
        request,
        response: Value::Null,
        denied: false,
    }
}

impl AwsCall {
    pub(crate) fn answered(self, response: Value) -> Self {
        Self { response, ..self }
    }

    pub(crate) fn denied(self) -> Self {
        Self {
            denied: true,
            ..self
        }
    }
}

/// A `PutBucketAcl` that leaves the owner in control and, if `public`, lets everyone read.
pub(crate) fn bucket_acl(account: &str, bucket: &str, public: bool) -> AwsCall {
    let owner = random_text(&mut rng_for(account), HEX, 64);
    let mut grants = vec![json!({
        "Grantee": {"xsi:type": "CanonicalUser", "ID": owner},
        "Permission": "FULL_CONTROL",
    })];
    if public {
        grants.push(json!({
            "Grantee": {"xsi:type": "Group", "URI": "http://acs.amazonaws.com/groups/global/AllUsers"},
            "Permission": "READ",
        }));
    }
    let request = json!({
        "bucketName": bucket,
        "acl": "",
        "AccessControlPolicy": {"Owner": {"ID": owner}, "AccessControlList": {"Grant": grants}},
    });
    call("s3", "PutBucketAcl", request)
}

fn aws_id(prefix: &str, name: &str) -> String {
    let middle = random_text(&mut rng_for(name), b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 9);
    format!("{prefix}{middle}EXAMPLE")
}

pub(crate) fn access_key_id(user: &str) -> String {
    aws_id("AKIA", user)
}

fn identity(account: &str, principal: Principal<'_>) -> Value {
    match principal {
        Principal::User(name) => json!({
            "type": "IAMUser",
            "principalId": aws_id("AIDA", name),
            "arn": format!("arn:aws:iam::{account}:user/{name}"),
            "accountId": account,
            "accessKeyId": access_key_id(name),
            "userName": name,
        }),
        Principal::Role(name) => json!({
            "type": "AssumedRole",
            "principalId": format!("{}:scheduled", aws_id("AROA", name)),
            "arn": format!("arn:aws:sts::{account}:assumed-role/{name}/scheduled"),
            "accountId": account,
            "accessKeyId": aws_id("ASIA", name),
        }),
        Principal::Anonymous => {
            json!({"type": "AWSAccount", "principalId": "", "accountId": "anonymous"})
        }
    }
}

pub(crate) fn cloudtrail(now: &mut Moment<'_>, caller: AwsCaller<'_>, call: AwsCall) -> Line {
    let (account, bucket) = (&now.company.aws.account, &now.company.aws.audit_bucket);
    let read_only = ["Get", "List", "Describe", "Head"]
        .iter()
        .any(|verb| call.name.starts_with(verb));
    let mut record = json!({
        "eventVersion": "1.10",
        "userIdentity": identity(account, caller.principal),
        "eventTime": now.stamp().iso_seconds(),
        "eventSource": format!("{}.amazonaws.com", call.service),
        "eventName": call.name,
        "awsRegion": caller.region,
        "sourceIPAddress": caller.address,
        "userAgent": caller.agent,
        "requestParameters": call.request,
        "responseElements": call.response,
        "eventID": uuid(now.rng),
        "readOnly": read_only,
        "eventType": "AwsApiCall",
        "recipientAccountId": account,
    });
    if call.denied {
        record["errorCode"] = json!("AccessDenied");
        record["errorMessage"] = json!(format!(
            "Not authorized to perform: {}:{}",
            call.service, call.name
        ));
    }
    Line {
        source: format!("s3://{bucket}/AWSLogs/{account}/{}", CLOUDTRAIL.source).into(),
        ..CLOUDTRAIL.line(now, "aws", record.to_string())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SignIn<'a> {
    pub(crate) account: &'a str,
    pub(crate) address: &'a str,
    pub(crate) country: &'a str,
    pub(crate) application: &'a str,
    /// The legacy protocols skip the second factor.
    pub(crate) legacy_protocol: bool,
    pub(crate) succeeded: bool,
}

pub(crate) fn sign_in(now: &mut Moment<'_>, attempt: SignIn<'_>) -> Line {
    let status = if attempt.succeeded {
        json!({"errorCode": 0, "failureReason": null})
    } else {
        json!({"errorCode": 50126, "failureReason": "Invalid username or password."})
    };
    let (client, requirement) = if attempt.legacy_protocol {
        ("IMAP4", "singleFactorAuthentication")
    } else {
        ("Browser", "multiFactorAuthentication")
    };
    let record = json!({
        "id": uuid(now.rng),
        "createdDateTime": now.stamp().iso_seconds(),
        "userPrincipalName": now.company.mailbox(attempt.account),
        "userId": uuid(&mut rng_for(attempt.account)),
        "appDisplayName": attempt.application,
        "ipAddress": attempt.address,
        "clientAppUsed": client,
        "authenticationRequirement": requirement,
        "status": status,
        "location": {"countryOrRegion": attempt.country},
    });
    SIGN_INS.line(now, "entra", record.to_string())
}

pub(crate) fn mailbox_audit(
    now: &mut Moment<'_>,
    (account, address): (&str, &str),
    operation: &str,
    parameters: &[(&str, &str)],
) -> Line {
    let parameters: Vec<Value> = parameters
        .iter()
        .map(|(name, value)| json!({"Name": name, "Value": value}))
        .collect();
    let record = json!({
        "CreationTime": now.stamp().iso_seconds().trim_end_matches('Z'),
        "Id": uuid(now.rng),
        "Operation": operation,
        "ResultStatus": "Succeeded",
        "Workload": "Exchange",
        "ClientIP": address,
        "UserId": now.company.mailbox(account),
        "Parameters": parameters,
    });
    OFFICE_AUDIT.line(now, "o365", record.to_string())
}
