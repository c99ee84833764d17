//! Reaching a lab's server, as `deploy/` sets it up.

use crate::launch::command::{Launch, shell_line, value_of};
use crate::mcp::SESSION_VARIABLE;

/// Through a lab's forced command, which reads `options` from the command that ssh sends.
pub fn over_ssh(
    destination: &str,
    ssh_options: &[String],
    dataset: Option<&str>,
    options: &[String],
) -> Launch {
    let mut ssh = Launch::new("ssh", &["SSH_AUTH_SOCK"]);
    ssh.flag("-T");
    // ssh keeps the first value of a setting, so the user's come before ours.
    for option in ssh_options {
        ssh.option("-o", option);
    }
    ssh.option("-o", "BatchMode=yes")
        .option("-o", "ServerAliveInterval=30")
        .option("-o", format!("SendEnv={SESSION_VARIABLE}"))
        .option("--", destination)
        .option("livefire-mcp", shell_line(options));
    if let Some(dataset) = dataset {
        ssh.option("--dataset", dataset);
    }
    ssh
}

/// In the one pod of a user's namespace.
pub fn over_kubectl(namespace: &str, context: Option<&str>, options: &[String]) -> Launch {
    let mut kubectl = Launch::new("kubectl", &["KUBECONFIG"]);
    if let Some(context) = context {
        kubectl.option("--context", context);
    }
    kubectl
        .option("--namespace", namespace)
        .flag("exec")
        .flag("-i")
        .flag("livefire-0")
        .option("--container", "server")
        .option("--", "/usr/local/bin/livefire-mcp");
    kubectl.args.extend_from_slice(options);
    kubectl
}

/// The lab that one of these command lines reaches, in words.
pub(crate) fn lab_of(words: &[String]) -> Option<String> {
    let place = match words.first()?.as_str() {
        "ssh" => value_of(words, "--")?,
        "kubectl" => value_of(words, "--namespace")?,
        _ => return None,
    };
    Some(match value_of(words, "--dataset") {
        Some(dataset) => format!("{dataset} of the lab {place}"),
        None => format!("that of the lab {place}"),
    })
}
