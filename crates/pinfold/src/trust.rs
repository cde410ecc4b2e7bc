//! `pinfold trust`: records that a folder's own settings may grant permissions.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use pinfold_policy::trust::{Store, by_client};
use pinfold_policy::{Disk, Places};

use crate::flags::{current_folder, environment};
use crate::terminal::visible;

#[derive(Args)]
pub struct Arguments {
    /// The folder, or any folder of its repository [default: the current one]
    #[arg(conflicts_with = "list")]
    folder: Option<PathBuf>,
    /// Take the trust back
    #[arg(long, conflicts_with = "list")]
    revoke: bool,
    /// Print the trusted folders
    #[arg(long)]
    list: bool,
}

pub fn trust(arguments: &Arguments) -> Result<u8> {
    let folder = current_folder()?.join(arguments.folder.clone().unwrap_or_default());
    ensure!(arguments.revoke || folder.is_dir(), "{} isn't a folder", folder.display());
    let places = Places::find(&Disk, environment(folder))?;
    let (workspace, mut output) = (places.workspace(), io::stdout().lock());

    if arguments.list {
        read(&places)?
            .folders
            .iter()
            .try_for_each(|folder| writeln!(output, "{}", visible(folder.display())))?;
    } else if arguments.revoke {
        update(&places, |store| drop(store.folders.take(workspace)))?;
        writeln!(output, "{} isn't trusted by pinfold", visible(workspace.display()))?;
        if by_client(&Disk, &places, workspace) {
            writeln!(
                output,
                "Claude Code's own record still trusts it, which counts too: remove it from .claude.json"
            )?;
        }
    } else {
        update(&places, |store| store.folders.extend([workspace.to_owned()]))?;
        writeln!(
            output,
            "{} is trusted: its settings may now grant permissions",
            visible(workspace.display())
        )?;
    }
    Ok(0)
}

fn read(places: &Places) -> Result<Store> {
    Store::read(&Disk, places)
        .with_context(|| format!("can't read {}", Store::path(places).display()))
}

fn update(places: &Places, change: impl FnOnce(&mut Store)) -> Result<()> {
    let path = Store::path(places);
    let cannot_write = || format!("can't write {}", path.display());
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&places.state)
        .with_context(cannot_write)?;
    // The file is replaced as a whole, so it is the folder that two writers take turns on.
    let turn = File::open(&places.state).with_context(cannot_write)?;
    turn.lock().with_context(cannot_write)?;

    let mut store = read(places)?;
    change(&mut store);
    let write = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&places.state)?;
        writeln!(draft, "{}", serde_json::to_string_pretty(&store)?)?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        Ok(())
    };
    write().with_context(cannot_write)
}
