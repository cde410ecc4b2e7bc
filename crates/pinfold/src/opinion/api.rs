//! The two protocols: Anthropic's Messages, and OpenAI's Chat Completions.

use anyhow::{Context, Result, bail, ensure};
use pinfold_policy::SecondOpinion;
use serde_json::{Value, json};
use url::Url;

use super::question::Question;
use crate::http;

/// Leaves room for a model that reasons before it answers.
const MOST_TOKENS: u32 = 1024;

/// The text of the model's reply.
pub fn ask(model: &SecondOpinion, question: &Question) -> Result<String> {
    let text = match model.api.as_str() {
        "anthropic" => messages(model, question)?,
        "openai" => chat_completions(model, question)?,
        _ => bail!("`api` must be anthropic or openai"),
    };
    text.context("the response holds no text")
}

fn messages(model: &SecondOpinion, question: &Question) -> Result<Option<String>> {
    let url = endpoint(model, "https://api.anthropic.com", "messages")?;
    let mut headers = vec![("anthropic-version".to_owned(), "2023-06-01".to_owned())];
    headers.extend(key(model, &url, "ANTHROPIC_API_KEY")?.map(|key| ("x-api-key".to_owned(), key)));
    let body = json!({
        "model": model.model,
        "max_tokens": MOST_TOKENS,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.data}],
    });
    let response = post(model, &url, &headers, &body)?;
    let blocks = response.get("content").and_then(Value::as_array);
    Ok(blocks.map(|blocks| blocks.iter().filter_map(|block| block.get("text")?.as_str()).collect()))
}

fn chat_completions(model: &SecondOpinion, question: &Question) -> Result<Option<String>> {
    let url = endpoint(model, "https://api.openai.com", "chat/completions")?;
    let bearer = |key| ("authorization".to_owned(), format!("Bearer {key}"));
    let headers = key(model, &url, "OPENAI_API_KEY")?.map(bearer);
    let schema = json!({
        "type": "object",
        "properties": {
            "decision": {"type": "string", "enum": ["allow", "block"]},
            "reason": {"type": "string"},
        },
        "required": ["decision", "reason"],
        "additionalProperties": false,
    });
    let body = json!({
        "model": model.model,
        "max_completion_tokens": MOST_TOKENS,
        "messages": [
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.data},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "opinion", "strict": true, "schema": schema},
        },
    });
    let response = post(model, &url, headers.as_slice(), &body)?;
    Ok(response.pointer("/choices/0/message/content").and_then(Value::as_str).map(Into::into))
}

/// `name` below the configured URL, or below `/v1` if that has no path.
fn endpoint(model: &SecondOpinion, own_server: &str, name: &str) -> Result<Url> {
    let base = model.url.as_deref().unwrap_or(own_server);
    let mut url = Url::parse(base).context("`url` can't be read")?;
    ensure!(matches!(url.scheme(), "http" | "https"), "`url` must start with http:// or https://");
    let path = match url.path().trim_end_matches('/') {
        "" => format!("/v1/{name}"),
        path if path.ends_with(name) => path.to_owned(),
        path => format!("{path}/{name}"),
    };
    url.set_path(&path);
    Ok(url)
}

/// The API's usual key goes only to the API's own server.
fn key(model: &SecondOpinion, url: &Url, usual_variable: &str) -> Result<Option<String>> {
    let usual = model.url.is_none().then_some(usual_variable);
    let Some(variable) = model.key_variable.as_deref().or(usual) else { return Ok(None) };
    ensure!(
        url.scheme() == "https" || http::is_loopback(url),
        "a key is sent only over https, or to this machine"
    );
    let key = std::env::var(variable).ok().filter(|key| !key.is_empty());
    key.map(Some).with_context(|| format!("{variable} isn't set"))
}

fn post(
    model: &SecondOpinion,
    url: &Url,
    headers: &[(String, String)],
    body: &Value,
) -> Result<Value> {
    let response = http::post(url, headers, body.to_string().as_bytes(), model.timeout)?;
    serde_json::from_slice(&response).context("the response isn't JSON")
}
