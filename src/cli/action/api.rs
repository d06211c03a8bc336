//! The part of GitHub's REST API that comments need.

use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, Response, StatusCode};
use ureq::{Agent, Body};

const TIMEOUT: Duration = Duration::from_secs(30);
/// A comment is not worth holding up the job for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MOST_PAGES: usize = 100;

/// No variant holds text from the server, which could echo the token.
#[derive(Debug, thiserror::Error)]
pub(super) enum ApiError {
    #[error(
        "the token may not write comments (HTTP {0}). Forks and Dependabot get a read-only token; other jobs need `permissions: pull-requests: write`"
    )]
    Forbidden(u16),
    #[error("the API's rate limit is used up")]
    RateLimited,
    #[error("the API answered with HTTP {0}")]
    Status(u16),
    #[error("the API's answer cannot be read")]
    Unreadable,
    #[error("the list of comments goes on at another host, or does not end")]
    Paging,
    #[error("the API cannot be reached: {0}")]
    Transport(#[from] ureq::Error),
}

#[derive(Deserialize)]
pub(super) struct Comment {
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub login: String,
}

pub(super) struct Api {
    agent: Agent,
    /// Ends in a slash, so that no other host's address starts with it.
    root: String,
    repository: String,
    token: String,
}

impl Api {
    pub fn new(root: &str, repository: String, token: String) -> Self {
        // Ring builds in a fraction of the time that the default provider takes.
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, which a short-lived token does not need"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could lead the token to another host.
        let config = Agent::config_builder()
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        Self {
            agent: config.build().into(),
            root: format!("{}/", root.trim_end_matches('/')),
            repository,
            token,
        }
    }

    pub fn find_comment(
        &self,
        pull_request: u64,
        is_wanted: impl Fn(&Comment) -> bool,
    ) -> Result<Option<Comment>, ApiError> {
        let mut url = self.issues(&format!("{pull_request}/comments?per_page=100"));
        for _ in 0..MOST_PAGES {
            let response = self.send(&Method::GET, &url, None)?;
            let links =
                header(&response, "link").and_then(|links| parse_link_header::parse_with_rel(links).ok());
            let found = read::<Vec<Comment>>(response)?.into_iter().find(&is_wanted);
            match links.and_then(|mut links| links.remove("next")) {
                Some(next) if found.is_none() && next.raw_uri.starts_with(&self.root) => url = next.raw_uri,
                Some(_) if found.is_none() => break,
                _ => return Ok(found),
            }
        }
        Err(ApiError::Paging)
    }

    pub fn create_comment(&self, pull_request: u64, body: &str) -> Result<(), ApiError> {
        self.send(&Method::POST, &self.issues(&format!("{pull_request}/comments")), Some(body)).map(drop)
    }

    pub fn update_comment(&self, id: u64, body: &str) -> Result<(), ApiError> {
        self.send(&Method::PATCH, &self.issues(&format!("comments/{id}")), Some(body)).map(drop)
    }

    /// The login of the token's owner. GitHub tells it only for a person's token, and not for an app's or a
    /// workflow's.
    pub fn login(&self) -> Option<String> {
        self.send(&Method::GET, &format!("{}user", self.root), None)
            .and_then(read::<User>)
            .ok()
            .map(|user| user.login)
    }

    fn issues(&self, path: &str) -> String {
        format!("{}repos/{}/issues/{path}", self.root, self.repository)
    }

    fn send(&self, method: &Method, url: &str, comment: Option<&str>) -> Result<Response<Body>, ApiError> {
        let mut response = self.send_once(method, url, comment)?;
        if let Some(wait) = rate_limit_wait(&response).filter(|&wait| wait <= LONGEST_WAIT) {
            std::thread::sleep(wait);
            response = self.send_once(method, url, comment)?;
        }
        match response.status() {
            status if status.is_success() => Ok(response),
            _ if rate_limit_wait(&response).is_some() => Err(ApiError::RateLimited),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(ApiError::Forbidden(status.as_u16()))
            }
            status => Err(ApiError::Status(status.as_u16())),
        }
    }

    fn send_once(
        &self,
        method: &Method,
        url: &str,
        comment: Option<&str>,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header("accept", "application/vnd.github+json")
            .header("authorization", format!("Bearer {}", self.token))
            .header("user-agent", concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
        let Some(text) = comment else { return self.agent.run(request.body(())?) };
        let body = serde_json::json!({"body": text}).to_string();
        self.agent.run(request.header("content-type", "application/json").body(body)?)
    }
}

fn read<T: DeserializeOwned>(response: Response<Body>) -> Result<T, ApiError> {
    response.into_body().read_json().map_err(|_| ApiError::Unreadable)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// How long to wait, if this is a rate limit. GitHub also sends those as 403.
fn rate_limit_wait(response: &Response<Body>) -> Option<Duration> {
    let seconds = |name| header(response, name)?.parse().ok().map(Duration::from_secs);
    let until_reset =
        || Some(seconds("x-ratelimit-reset")?.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?));
    let is_used_up = header(response, "x-ratelimit-remaining") == Some("0");
    match response.status() {
        StatusCode::FORBIDDEN if !is_used_up => seconds("retry-after"),
        StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => {
            Some(seconds("retry-after").or_else(until_reset).unwrap_or(Duration::MAX))
        }
        _ => None,
    }
}
