//! The GitHub Action: the real steps of `action.yml`, against local stand-ins for GitHub.

mod api;
mod baselines;
mod comments;
mod expression;
mod install;
mod job;
mod runner;
mod upload;
mod verdicts;
