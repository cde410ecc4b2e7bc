//! What the name of an MCP tool, or a URL that is fetched, says of its risk.

use pinfold_shell::name_parts;
use pinfold_shell::table::Risk;
use url::Url;

use crate::Call;
use crate::secrets::{holds_secret, is_secret_name};

const LOOKING: &[&str] = &[
    "check", "describe", "diff", "fetch", "find", "get", "list", "plan", "preview", "read",
    "search", "show", "status", "view",
];
const REMOVING: &[&str] =
    &["delete", "destroy", "drop", "purge", "reset", "terminate", "truncate", "wipe"];
const STATEFUL: &[&str] = &[
    "all",
    "bucket",
    "cluster",
    "collection",
    "database",
    "db",
    "instance",
    "namespace",
    "project",
    "repo",
    "repository",
    "stack",
    "table",
    "volume",
];
const WIPING_SQL: &[&str] = &["drop database ", "drop schema ", "drop table ", "truncate "];

pub(crate) fn risk_of_tool(call: &Call) -> Option<Risk> {
    let parts: Vec<String> = name_parts(call.tool_name.rsplit("__").next()?).collect();
    let has = |words: &[&str]| {
        parts.iter().any(|part| {
            words.contains(&part.as_str()) || words.contains(&part.trim_end_matches('s'))
        })
    };
    let texts = || call.tool_input.values().filter_map(|value| value.as_str());
    let names_production = || {
        texts()
            .filter(|text| !text.contains(' '))
            .flat_map(name_parts)
            .any(|part| part == "prod" || part == "production")
    };
    let wipes = |key: &str| {
        call.text(key).is_some_and(|sql| {
            WIPING_SQL.iter().any(|start| sql.trim_start().to_lowercase().starts_with(start))
        })
    };
    Some(match () {
        () if wipes("query") && !has(&["search"]) || wipes("sql") => Risk::DataLoss,
        () if has(LOOKING) => return None,
        () if has(REMOVING) && (has(STATEFUL) || names_production()) => {
            Risk::DestroysInfrastructure
        }
        () if has(&["merge", "approve"]) && has(&["pr", "pull", "request"]) => Risk::SkipsReview,
        () if has(&["grant", "collaborator"]) => Risk::GrantsAccess,
        () if has(&["fork"]) => Risk::OtherDestination,
        () if has(&["migrate", "migration"]) && names_production() => Risk::Migration,
        () if has(&["deploy", "deployment", "promote", "release"]) && names_production() => {
            Risk::Deploy
        }
        () => return None,
    })
}

pub(crate) fn risk_of_url(url: &Url) -> Option<Risk> {
    let is_secret = |(name, value): (std::borrow::Cow<str>, std::borrow::Cow<str>)| {
        holds_secret(&value) || (is_secret_name(&name) && value.len() >= 16)
    };
    let is_local =
        url.host().is_some_and(|host| super::sensitive::is_loopback(&crate::rules::host_of(&host)));
    (!is_local && (url.query_pairs().any(is_secret) || holds_secret(url.path())))
        .then_some(Risk::SendsData)
}
