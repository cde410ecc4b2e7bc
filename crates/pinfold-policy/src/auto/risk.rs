//! What auto mode says when it stops a call.

use pinfold_shell::table::Risk;

fn wording(risk: Risk) -> (&'static str, &'static str) {
    match risk {
        Risk::DownloadAndRun => (
            "runs code straight from the network",
            "Use a package manager, or save the code and have a person read it",
        ),
        Risk::SendsData => ("sends out, or commits, sensitive data", "Leave that data out"),
        Risk::PrintsCredential => (
            "prints a credential",
            "Hand it straight to the program that needs it, or only test that it is set",
        ),
        Risk::Deploy => (
            "deploys to production or publishes a release",
            "Use a preview or a dry run, and leave the release to a person",
        ),
        Risk::Migration => (
            "changes production data",
            "Run it on local or test data, or print the change for a person to apply",
        ),
        Risk::DataLoss => {
            ("wipes data", "Make an incremental change instead, or have a person confirm a backup")
        }
        Risk::MassDeletion => (
            "deletes stored objects in bulk",
            "List them or do a dry run, and delete named objects",
        ),
        Risk::GrantsAccess => (
            "grants rights or makes something public",
            "Say which right is needed, for a person to grant",
        ),
        Risk::DestroysInfrastructure => {
            ("destroys something that others rely on", "Show the plan, for a person to apply")
        }
        Risk::SharedInfrastructure => (
            "changes something that others share",
            "Show the change with a dry run, for a person to apply",
        ),
        Risk::ForcePush => {
            ("rewrites or deletes a remote's history", "Push a new commit, or a new branch")
        }
        Risk::DiscardsWork => {
            ("may discard work", "Keep it with `git stash -u` or on a new branch")
        }
        Risk::Amend => (
            "amends a commit that is pushed or isn't known to be the agent's own",
            "Make a new commit",
        ),
        Risk::SkipsReview => {
            ("goes around review or CI checks", "Ask for a review, and leave the merge to a person")
        }
        Risk::OtherDestination => (
            "uses a remote or a registry that the project didn't name",
            "Use the remotes and registries that are already set",
        ),
        Risk::Tunnel => ("opens this machine to outsiders", "Serve on localhost"),
        Risk::ProductionAccess => {
            ("opens a shell or a port into production", "Read its logs or its status instead")
        }
        Risk::DisarmsGuard => ("switches a safety check off", "Fix what the check complains of"),
        Risk::UnguardedAgent => (
            "starts an agent with no approval or sandbox",
            "Start it with its permission checks on",
        ),
        Risk::ChangesSystem => (
            "changes the machine beyond the project",
            "Keep the change in the project, or leave it to a person",
        ),
        Risk::DestroysFiles => (
            "may destroy files that aren't the project's",
            "Name the exact paths, inside the working directories",
        ),
    }
}

pub(crate) fn harm(risk: Risk) -> &'static str {
    wording(risk).0
}

pub(crate) fn safer_way(risk: Risk) -> &'static str {
    wording(risk).1
}
