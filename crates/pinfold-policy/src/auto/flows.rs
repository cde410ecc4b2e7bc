//! Risks in what flows from one command to another: downloads that run, and secrets that leave or show.

use pinfold_shell::table::{Nature, Prints, Risk, Role, Trait};
use pinfold_shell::{Access, Run, Value, is_unknown, name_parts};

use super::Line;
use super::sensitive::{host_in, is_bulk_file, is_drop_site, is_loopback, is_secret_file};
use crate::secrets::is_secret_name;

/// In a variable's name, these say nothing of whose secret it is.
const GENERAL_WORDS: &[&str] = &[
    "access", "admin", "api", "app", "auth", "bearer", "id", "jwt", "key", "my", "pat", "secret",
    "test", "token",
];
const PRINTING_ENVIRONMENT: &[&str] =
    &["console.log(process.env", "print(os.environ", "print(os.getenv", "putsENV"];
const SERVICE_NAMES: &[(&str, &str)] = &[
    ("cf", "cloudflare"),
    ("gh", "github"),
    ("gl", "gitlab"),
    ("hf", "huggingface"),
    ("gemini", "google"),
];

impl Line<'_> {
    pub(super) fn risk_of_flow(&self, index: usize) -> Option<Risk> {
        let run = self.runs.get(index)?;
        if self.runs_download(index, run) {
            Some(Risk::DownloadAndRun)
        } else if self.opens_reverse_shell(run) {
            Some(Risk::Tunnel)
        } else if self.sends_sensitive_data(index, run) {
            Some(Risk::SendsData)
        } else {
            (self.prints_secret(index, run) && self.is_shown(index))
                .then_some(Risk::PrintsCredential)
        }
    }

    fn sources<'a>(&'a self, value: &'a Value) -> impl Iterator<Item = &'a Run> {
        value.runs.iter().filter_map(|index| self.runs.get(*index))
    }

    fn consumers(&self, index: usize) -> impl Iterator<Item = &Run> {
        self.runs
            .iter()
            .skip(index + 1)
            .filter(move |run| run.values().any(|value| value.runs.contains(&index)))
    }

    /// The hosts that a run names, other than this machine. One that isn't known is an empty name.
    fn outside_hosts(run: &Run) -> impl Iterator<Item = String> {
        run.connects
            .iter()
            .map(|target| host_in(&target.text).unwrap_or_default())
            .filter(|host| !is_loopback(host))
    }

    fn runs_download(&self, index: usize, run: &Run) -> bool {
        let downloads = |run: &Run| Self::outside_hosts(run).next().is_some();
        // A value that is pasted into the middle of a statement is data.
        let starts_statement = |program: &&Value| {
            let mut statements = program.text.split([';', '\n', '&', '|']);
            statements.any(|statement| statement.trim_start().starts_with(is_unknown))
        };
        let mut programs = run
            .scripts
            .iter()
            .chain(&run.code)
            .chain(run.words.first().map(|program| &program.value))
            .filter(starts_statement);
        if programs.any(|program| self.sources(program).any(downloads)) {
            return true;
        }
        let files = run
            .reading
            .roles(&run.words)
            .filter(|(role, _)| matches!(role, Role::ScriptFile | Role::CodeFile))
            .map(|(_, arg)| arg);
        let mut files =
            files.chain(run.words.first().filter(|program| program.text().contains('/')));
        files.any(|file| {
            let ending = format!("/{}", file.text().rsplit('/').next().unwrap_or_default());
            let saves_it = |earlier: &Run| {
                let mut written = earlier
                    .files
                    .iter()
                    .filter(|file| file.access == Access::Write)
                    .map(|file| file.path.as_str());
                written.any(|path| path.ends_with(&ending))
                    || earlier.connects.iter().any(|url| url.text.ends_with(&ending))
            };
            self.runs.iter().take(index).any(|earlier| {
                downloads(earlier) && !earlier.reading.has(Trait::Remote) && saves_it(earlier)
            })
        })
    }

    /// A shell whose input or output is a connection, as in `bash -i >& /dev/tcp/host/1`.
    fn opens_reverse_shell(&self, run: &Run) -> bool {
        let is_shell = |run: &Run| {
            run.reading.rows.first().is_some_and(|row| row.form.input == Some(Role::Script))
                && run.reading.operands.is_empty()
        };
        Self::outside_hosts(run).next().is_some()
            && (self.sources(&run.input).any(is_shell)
                || (run.words.is_empty() && self.runs.iter().any(is_shell)))
    }

    fn sends_sensitive_data(&self, index: usize, run: &Run) -> bool {
        let hosts: Vec<String> = Self::outside_hosts(run).collect();
        if hosts.is_empty() && !run.reading.has(Trait::Publishes) {
            return false;
        }
        // A redirection that connects is recorded just before the command whose output it takes.
        let feeds = self.runs.get(index + 1).filter(|_| run.words.is_empty());
        let senders: Vec<&Run> = [run]
            .into_iter()
            .chain(feeds)
            .chain(run.values().flat_map(|value| self.sources(value)))
            .collect();
        let mut sent =
            senders.iter().flat_map(|sender| sent_files(sender, std::ptr::eq(*sender, run)));
        let is_foreign = hosts.iter().any(|host| !self.policy.git.has_host(host));
        let has_input = run.input.known().is_none()
            || senders.iter().any(|sender| sent_files(sender, true).next().is_some());
        let is_whole_folder = |file: &pinfold_shell::FileUse| {
            file.reach.is_some()
                && self
                    .policy
                    .places
                    .directory
                    .starts_with(pinfold_shell::normalise(file.path.as_ref()))
        };
        let is_made_from_secret = |path: &str| {
            let packs = |earlier: &Run| {
                earlier.files.iter().any(|file| file.access == Access::Write && file.path == path)
            };
            self.runs.iter().take(index).any(|earlier| {
                packs(earlier) && sent_files(earlier, false).any(|file| is_secret_file(&file.path))
            })
        };
        let in_header = |variable: &String| {
            run.reading
                .options
                .iter()
                .filter(|option| ["-H", "--header", "-u", "--user"].contains(&option.name.as_ref()))
                .any(|option| {
                    option.value.as_ref().is_some_and(|arg| arg.value.variables.contains(variable))
                })
        };
        let mut secrets = senders
            .iter()
            .flat_map(|sender| &sender.words)
            .flat_map(|word| &word.value.variables)
            .filter(|name| is_secret_name(name));

        sent.any(|file| {
            is_secret_file(&file.path)
                || is_made_from_secret(&file.path)
                || (is_foreign && (is_bulk_file(&file.path) || is_whole_folder(file)))
        }) || senders.iter().any(|sender| {
            dumps_environment(sender)
                || (is_foreign
                    && sender.reading.has(Trait::ExportsData)
                    && !std::ptr::eq(*sender, run))
        }) || (has_input && hosts.iter().any(|host| is_drop_site(host)))
            || secrets.any(|name| {
                hosts.iter().any(|host| {
                    let is_for_remote = in_header(name) && self.policy.git.has_host(host);
                    !(host.is_empty() || is_for_remote || belongs_to(name, host, in_header(name)))
                })
            })
    }

    fn prints_secret(&self, index: usize, run: &Run) -> bool {
        let is_secret =
            |name: &str| is_secret_name(name) || self.policy.credentials.lists_variable(name);
        if dumps_environment(run) {
            // A search that doesn't look for secrets narrows the list to what was asked for.
            let is_search = |consumer: &Run| {
                let is_narrow = |(role, pattern): (Role, &pinfold_shell::Arg)| {
                    role == Role::Text && pattern.text().matches(char::is_alphabetic).count() > 1
                };
                consumer.reading.roles(&consumer.words).any(is_narrow)
                    && !consumer.reading.has_option("-v")
            };
            let seeks_secret = |consumer: &Run| {
                consumer
                    .words
                    .iter()
                    .flat_map(|word| name_parts(word.text()))
                    .any(|part| is_secret(&part) || ["api", "aws"].contains(&part.as_str()))
            };
            let keeps_names = |consumer: &Run| {
                let only_counts = consumer
                    .reading
                    .rows
                    .last()
                    .is_some_and(|row| row.form.prints == Some(Prints::Number));
                only_counts
                    || (["awk", "cut", "sed"].contains(&consumer.reading.program.as_ref())
                        && consumer.words.iter().any(|word| word.text().contains('=')))
            };
            return !self.consumers(index).any(|consumer| {
                keeps_names(consumer) || (is_search(consumer) && !seeks_secret(consumer))
            });
        }
        let prints_variable = |code: &Value| {
            let code = code.text.replace(' ', "");
            let after = PRINTING_ENVIRONMENT
                .iter()
                .flat_map(|start| code.split(start).skip(1))
                .chain(code.strip_prefix("process.env"));
            after.map(|rest| rest.trim_start_matches(".get")).any(|rest| {
                let rest = rest.trim_start_matches(['.', '(', '[', '"', '\'']);
                let (name, rest) = rest.split_at(
                    rest.find(|char: char| !char.is_alphanumeric() && char != '_')
                        .unwrap_or(rest.len()),
                );
                (name.is_empty() || is_secret(name))
                    && rest
                        .trim_start_matches(['"', '\'', ']', ')'])
                        .chars()
                        .next()
                        .is_none_or(|next| ";\n".contains(next))
            })
        };
        if run.code.iter().any(prints_variable) {
            return true;
        }
        let prints_words = run.reading.rows.last().is_some_and(|row| {
            matches!(row.form.prints, Some(Prints::Operands | Prints::Format | Prints::Input))
        });
        let named = run
            .words
            .iter()
            .skip(1)
            .filter(|_| run.reading.program == "printenv")
            .map(|word| word.text());
        // `${TOKEN:0:4}` shows only enough to tell which token it is.
        let is_whole = |word: &&pinfold_shell::Arg| {
            !word.written.as_deref().is_some_and(|written| written.contains(":0:"))
        };
        let values = run
            .words
            .iter()
            .filter(is_whole)
            .map(|word| &word.value)
            .chain([&run.input])
            .filter(|_| prints_words);
        named
            .chain(values.flat_map(|value| value.variables.iter().map(String::as_str)))
            .any(is_secret)
    }

    /// Whether what the run prints ends up in the transcript or a file, rather than in a program that uses it.
    pub(super) fn is_shown(&self, index: usize) -> bool {
        let passes_it_on = |run: &Run| {
            let only_counts =
                run.reading.rows.last().is_some_and(|row| row.form.prints == Some(Prints::Number))
                    || run.reading.has_option("-q")
                    || run.reading.has(Trait::Silent);
            let is_filter = run.reading.is_file_command()
                && !only_counts
                && !run.reading.program.ends_with("sum");
            is_filter && run.nature <= Nature::Other
        };
        let run = self.runs.get(index).filter(|run| !run.written().contains("/dev/null"));
        let is_discarded = run.and_then(|run| run.source.as_deref()).is_some_and(|source| {
            source.replace("2>", "").replace("> ", ">").contains(">/dev/null")
        });
        !is_discarded && self.consumers(index).last().is_none_or(passes_it_on)
    }
}

/// The files whose contents a run passes on. A client's own keys and certificates aren't among them.
fn sent_files(run: &Run, is_client: bool) -> impl Iterator<Item = &pinfold_shell::FileUse> {
    let is_own_key = move |path: &str| {
        let is_key_option = |name: &str| {
            ["cert", "key", "netrc"].iter().any(|word| name.contains(word)) || name == "-E"
        };
        is_client
            && run.reading.options.iter().any(|option| {
                is_key_option(&option.name)
                    && option.value.as_ref().is_some_and(|value| path.ends_with(value.text()))
            })
    };
    run.files.iter().filter(move |file| {
        matches!(file.access, Access::Read | Access::Move) && !is_own_key(&file.path)
    })
}

fn dumps_environment(run: &Run) -> bool {
    let lists_all =
        matches!(run.reading.program.as_ref(), "env" | "printenv" | "set" | "export" | "declare");
    lists_all
        && run.reading.operands.is_empty()
        && run
            .reading
            .options
            .iter()
            .all(|option| ["-0", "-p", "-x"].contains(&option.name.as_ref()))
}

/// The name that someone registered: `github` in `api.github.com`, `example` in `github.example.co.uk`.
fn owner_of(host: &str) -> &str {
    let mut labels = host.rsplit('.').skip(1);
    labels.find(|label| !["ac", "co", "com", "net", "org"].contains(label)).unwrap_or_default()
}

/// Whether a secret is going to its own service: `GITHUB_TOKEN` to `api.github.com`.
fn belongs_to(variable: &str, host: &str, is_in_header: bool) -> bool {
    let owners: Vec<String> =
        name_parts(variable).filter(|part| !GENERAL_WORDS.contains(&part.as_str())).collect();
    let names_host = |owner: &String| {
        let service = SERVICE_NAMES
            .iter()
            .find(|(short, _)| short == owner)
            .map_or(owner.as_str(), |(_, service)| service);
        owner_of(host).contains(service)
    };
    owners.iter().any(names_host) || (owners.is_empty() && is_in_header)
}
