//! A stand-in on loopback for the comments of GitHub's REST API.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

pub const TOKEN: &str = "ghs_notARealToken";
pub const BOT: &str = "github-actions[bot]";
const MOST_CHARACTERS: usize = 65_536;

pub struct Api {
    /// With a path, as on GitHub Enterprise Server.
    pub url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// Each one's author and text. Its position is its id.
    pub comments: Vec<(String, String)>,
    /// The method of each request so far.
    pub requests: Vec<String>,
    /// Whose token it is, if it is a person's.
    pub person: Option<&'static str>,
    /// Each is given once, to the next request of its method, in place of the usual answer.
    pub scripted: Vec<(&'static str, Answer)>,
}

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<Header>,
    body: Value,
}

impl Answer {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    /// Its message repeats the token, which must not reach the log.
    pub fn error(status: u16) -> Self {
        Self::new(status, json!({"message": format!("refused for {TOKEN}")}))
    }

    pub fn with(mut self, header: &str, value: &str) -> Self {
        self.headers.push(Header::from_bytes(header, value).unwrap());
        self
    }
}

impl Api {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let api =
            Self { url: format!("http://{}/api/v3", server.server_addr()), server, state: Arc::default() };
        let (url, server, state) = (api.url.clone(), api.server.clone(), api.state.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let Answer { status, headers, body } = state.lock().unwrap().answer(&mut request, &url);
                let response = Response::from_string(body.to_string()).with_status_code(status);
                request.respond(headers.into_iter().fold(response, Response::with_header)).unwrap();
            }
        });
        api
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn comments(&self) -> Vec<String> {
        self.state().comments.iter().map(|(_, text)| text.clone()).collect()
    }

    #[track_caller]
    pub fn only_comment(&self) -> String {
        let [comment] = self.comments().try_into().unwrap();
        comment
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    fn answer(&mut self, request: &mut Request, root: &str) -> Answer {
        let method = request.method().to_string();
        self.requests.push(method.clone());
        let sent: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let text = sent["body"].as_str().unwrap_or_default().to_owned();
        let header = |name| request.headers().iter().find(|header| header.field.equiv(name));
        if header("authorization").is_none_or(|header| header.value != format!("Bearer {TOKEN}")) {
            return Answer::error(401);
        }
        if let Some(position) = self.scripted.iter().position(|(scripted, _)| *scripted == method) {
            return self.scripted.remove(position).1;
        }
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        match (method.as_str(), &path.split('/').collect::<Vec<_>>()[1..]) {
            _ if header("user-agent").is_none() => Answer::error(403),
            _ if text.chars().count() > MOST_CHARACTERS || text.contains(TOKEN) => Answer::error(422),
            ("GET", ["api", "v3", "user"]) => {
                self.person.map_or(Answer::error(403), |login| Answer::new(200, json!({"login": login})))
            }
            // GitHub's links name a repository by its number.
            (
                "GET",
                ["api", "v3", "repos", "owner", "app", "issues", "7", "comments"]
                | ["api", "v3", "repositories", "1", "issues", "7", "comments"],
            ) => self.page(query, root),
            ("POST", ["api", "v3", "repos", "owner", "app", "issues", "7", "comments"]) => {
                self.comments.push((self.person.unwrap_or(BOT).to_owned(), text));
                Answer::new(201, json!({}))
            }
            ("PATCH", ["api", "v3", "repos", "owner", "app", "issues", "comments", id]) => {
                self.comments[id.parse::<usize>().unwrap()].1 = text;
                Answer::new(200, json!({}))
            }
            _ => Answer::error(404),
        }
    }

    fn page(&self, query: &str, root: &str) -> Answer {
        let number = |name| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
        let (size, page) = (number("per_page=").unwrap_or(30).min(100), number("page=").unwrap_or(1));
        let listed = self.comments.iter().enumerate().skip((page - 1) * size).take(size);
        let listed =
            listed.map(|(id, (login, text))| json!({"id": id, "body": text, "user": {"login": login}}));
        let last = self.comments.len().div_ceil(size);
        let links = [("prev", page - 1), ("next", page + 1), ("last", last), ("first", 1)];
        let links =
            links.into_iter().filter(|&(_, to)| to != page && (1..=last).contains(&to)).map(|(name, to)| {
                format!("<{root}/repositories/1/issues/7/comments?per_page={size}&page={to}>; rel=\"{name}\"")
            });
        let answer = Answer::new(200, listed.collect());
        if last > 1 { answer.with("link", &links.collect::<Vec<_>>().join(", ")) } else { answer }
    }
}
