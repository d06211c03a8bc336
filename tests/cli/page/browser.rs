//! Headless Chromium, driven by its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: [&str; 9] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1400,900",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    folder: TempDir,
}

impl Browser {
    pub fn showing(page: &str) -> Self {
        Self::start().show(page)
    }

    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        // Chromium reads from descriptor 3, and writes to 4.
        let mut process = Command::new("bash")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "bash"])
            .arg(env::var_os("CHROMIUM").unwrap_or("chromium".into()))
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
            .arg("about:blank")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, folder };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attachment = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attachment)["sessionId"].take());
        for method in ["Page.enable", "Log.enable", "Runtime.enable"] {
            browser.call(method, json!({}));
        }
        browser
    }

    pub fn show(mut self, page: &str) -> Self {
        let path = self.folder.path().join("page.html").display().to_string();
        fs::write(&path, page).unwrap();
        let url = format!("file://{}", utf8_percent_encode(&path, NON_ALPHANUMERIC)).replace("%2F", "/");
        self.call("Page.navigate", json!({"url": url}));
        let is_loaded = "location.protocol == 'file:' && document.readyState == 'complete'";
        while self.evaluate(is_loaded) != true {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        self
    }

    /// Fails if the page's policy blocked anything, or if a script threw.
    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").expect("Chromium did not start");
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            message.pop().expect("Chromium has ended");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            let is_complaint = message["method"] == "Runtime.exceptionThrown"
                || message["params"]["entry"]["level"] == "error"
                || message["error"].is_object()
                || message["result"]["exceptionDetails"].is_object();
            assert!(!is_complaint, "after {request}: {message:#}");
            if message["id"] == 1 {
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
    }

    /// `property` is JavaScript about `it`, each element that matches and can be seen.
    #[track_caller]
    pub fn each<T: serde::de::DeserializeOwned>(&mut self, selector: &str, property: &str) -> Vec<T> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let shown = "it => it.checkVisibility() && !it.closest('[hidden]')";
        serde_json::from_value(self.evaluate(&format!("{all}.filter({shown}).map(it => {property})")))
            .unwrap()
    }

    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        self.each(selector, "it.textContent")
    }

    /// As a user of the keyboard does.
    #[track_caller]
    pub fn press(&mut self, selector: &str, key: &str) {
        self.focus(selector);
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            " " => (32, " "),
            "ArrowDown" => (40, ""),
            _ => panic!("there is no key {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// In place of what the field holds.
    #[track_caller]
    pub fn enter(&mut self, selector: &str, text: &str) {
        self.focus(selector);
        self.evaluate("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    #[track_caller]
    fn focus(&mut self, selector: &str) {
        let focused: Vec<bool> =
            self.each(selector, "(it.focus(), it.tabIndex == 0 && it == document.activeElement)");
        assert_eq!(focused, [true], "{selector}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe, at which Chromium ends.
        let _ = self.process.wait();
    }
}
