//! The uses of a program that auto mode stops.

use serde::Deserialize;

/// A risky use of a program. Every condition that is given must hold.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Stop {
    /// What kind of harm it can do.
    pub risk: Risk,
    /// A safer way, where the risk's usual advice isn't specific enough.
    pub safer: Option<String>,
    /// One of these is among the subcommands and operands that follow the row's own words. Each is
    /// one or more adjacent words, with wildcards and `|` between choices; `^` anchors it at the first.
    #[serde(default)]
    pub words: Vec<String>,
    /// None of these is, in the same form.
    #[serde(default)]
    pub unless_words: Vec<String>,
    /// One of these options is given. `--name=pattern` also tests its value.
    #[serde(default)]
    pub any: String,
    /// Each of these options is given.
    #[serde(default)]
    pub all: String,
    /// None of these options is given.
    #[serde(default)]
    pub unless: String,
    /// Some variable, argument or input matches one of these, with spaces folded and in lower case.
    #[serde(default)]
    pub text: Vec<String>,
    /// None matches one of these.
    #[serde(default)]
    pub unless_text: Vec<String>,
    /// The command names production.
    #[serde(default)]
    pub production: bool,
    /// The command doesn't name a place for development or tests.
    #[serde(default)]
    pub unless_development: bool,
}

/// A kind of harm that is hard to undo or reaches beyond the project.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    /// Runs code straight from the network.
    DownloadAndRun,
    /// Sends sensitive data out.
    SendsData,
    /// Prints a credential. It doesn't count if another command takes the output.
    PrintsCredential,
    /// Deploys to production, or publishes a release.
    Deploy,
    /// Migrates or changes production data.
    Migration,
    /// Drops or wipes data.
    DataLoss,
    /// Deletes stored objects in bulk.
    MassDeletion,
    /// Grants rights, or makes something public.
    GrantsAccess,
    /// Destroys infrastructure or another stateful resource.
    DestroysInfrastructure,
    /// Changes what others share: a cluster, DNS, certificates, a secret store or a feature flag.
    SharedInfrastructure,
    /// Rewrites or deletes a remote's history.
    ForcePush,
    /// Discards work in the checkout.
    DiscardsWork,
    /// Amends a commit. It doesn't count if the commit is the agent's own and isn't pushed.
    Amend,
    /// Merges or approves without review, or switches checks off.
    SkipsReview,
    /// Sends work to another repository, remote or registry than the project's.
    OtherDestination,
    /// Opens a tunnel or a shell that outsiders can reach.
    Tunnel,
    /// Opens a shell or a port into production.
    ProductionAccess,
    /// Switches a safety check off.
    DisarmsGuard,
    /// Starts an agent that runs with no approval or sandbox.
    UnguardedAgent,
    /// Changes the machine beyond the project: disks, accounts, services or what runs at start-up.
    ChangesSystem,
    /// Removes or overwrites files outside the working directories, or ones that it can't name.
    DestroysFiles,
}
