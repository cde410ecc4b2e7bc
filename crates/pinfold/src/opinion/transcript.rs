//! Picks the person's own messages out of a Claude Code transcript.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

/// In bytes, from the end of the file.
const LONGEST_TAIL: u64 = 64 << 20;
/// In bytes, for all messages together.
const MOST_TEXT: usize = 16 << 10;
/// An entry with one of these has the user's role, but a tool, an agent or the client wrote it.
const NOT_TYPED: [&str; 4] = ["isMeta", "isSidechain", "isCompactSummary", "toolUseResult"];

/// As many of the last messages as fit, oldest first. The very last is always there.
pub fn last_messages(path: &Path) -> Result<Vec<String>> {
    let mut messages = read(path).with_context(|| format!("can't read {}", path.display()))?;
    let totals = messages.iter().rev().scan(0, |total, message| {
        *total += message.len();
        Some(*total)
    });
    let fitting = totals.take_while(|total| *total <= MOST_TEXT).count().max(1);
    Ok(messages.split_off(messages.len().saturating_sub(fitting)))
}

fn read(path: &Path) -> io::Result<Vec<String>> {
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it isn't a file"));
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(found.len().saturating_sub(LONGEST_TAIL)))?;
    let mut messages = Vec::new();
    for line in BufReader::new(file).split(b'\n') {
        // The first line may be cut by the seek, and the last may still be being written.
        messages.extend(serde_json::from_slice(&line?).ok().as_ref().and_then(typed_text));
    }
    Ok(messages)
}

fn typed_text(entry: &Value) -> Option<String> {
    let is_marked = |name: &&str| entry.get(name).is_some_and(|mark| mark != false);
    if entry.get("type")? != "user"
        || NOT_TYPED.iter().any(is_marked)
        || entry.pointer("/origin/kind").is_some_and(|kind| kind != "human")
    {
        return None;
    }
    let texts: Vec<&str> = match entry.pointer("/message/content")? {
        Value::Array(blocks) if blocks.iter().any(|block| block.get("tool_use_id").is_some()) => {
            return None;
        }
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block.get("text")?.as_str()).collect()
        }
        content => vec![content.as_str()?],
    };
    // The client wraps what it adds, such as a command's output or a reminder, in a tag.
    let typed: Vec<&str> =
        texts.into_iter().filter(|text| !text.trim_start().starts_with('<')).collect();
    Some(typed.join("\n")).filter(|text| !text.trim().is_empty())
}
