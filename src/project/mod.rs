//! Joins the stages into the jobs that the command and the library offer.

mod baseline;
pub(crate) mod binary;
mod builds;
mod cache;
mod commit;
mod config;
mod counterparts;
mod coverage;
mod explain;
pub(crate) mod input;
mod own_folder;
mod passes;
mod past;
mod provenance;
mod published;
mod rebuild;
mod records;
mod side;
mod sources;
mod spills;
mod survey;
mod transplant;
mod types;
mod working_tree;

pub(crate) use self::baseline::Baseline;
pub(crate) use self::builds::{Build, builds};
pub(crate) use self::config::read_config_file;
pub(crate) use self::explain::{explain_binary, explain_files};
pub(crate) use self::passes::WorkingTree;
pub(crate) use self::past::Extras;
pub(crate) use self::survey::{Survey, WORKFLOWS};
pub(crate) use self::working_tree::{Project, snapshot_file};
