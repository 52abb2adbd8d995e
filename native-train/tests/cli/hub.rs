//! Models by name, from a stand-in for Hugging Face that serves `samples/chat`.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use crate::{
    Desk, repository,
    server::{Server, response},
};

const EVAL: &str = "eval --game kuhn --trials 1 --hands 1 --episodes 1 --model";
pub const SHARD: &str = "model-00002-of-00002.safetensors";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    CutOff,
    Damaged,
    Missing,
}

/// Starts the server. The fault that is given back can be set, and applies only to [`SHARD`].
fn hub(desk: &mut Desk) -> (Server, Arc<Mutex<Fault>>) {
    let fault = Arc::new(Mutex::new(Fault::None));
    let shared = fault.clone();
    let server = Server::start(move |request, _| {
        let path = request.head.split(' ').nth(1).unwrap();
        let name = path.rsplit('/').next().unwrap();
        let fault = if name == SHARD { *shared.lock().unwrap() } else { Fault::None };
        let file = fs::read(repository().join("samples/chat").join(name));
        let mut bytes = match file {
            _ if !path.starts_with("/someone/tiny/resolve/") => return response(401, "", ""),
            Ok(bytes) if fault != Fault::Missing => bytes,
            _ => return response(404, "", ""),
        };
        if request.head.starts_with("HEAD") {
            let (commit, tag) = ("c".repeat(40), mage_model::sha256(&bytes));
            return response(
                302,
                &format!("x-repo-commit: {commit}\r\nx-linked-etag: \"{tag}\"\r\nlocation: /\r\n"),
                "",
            );
        }
        *bytes.last_mut().unwrap() ^= u8::from(fault == Fault::Damaged);
        let range = request.header("range").map(|range| range[6..range.len() - 1].parse().unwrap());
        let rest = &bytes[range.unwrap_or(0)..];
        let mut reply = response(if range.is_some() { 206 } else { 200 }, "", rest);
        if fault == Fault::CutOff {
            reply.truncate(reply.len() - rest.len() + 1000);
        }
        reply
    });
    desk.set("HF_ENDPOINT", &server.url);
    (server, fault)
}

#[test]
fn a_model_is_downloaded_once_and_plays_as_its_folder_does() {
    let mut desk = Desk::new();
    let (server, _) = hub(&mut desk);
    let from_folder = desk.run(&format!("{EVAL} chat"));
    assert_eq!(desk.run(&format!("{EVAL} someone/tiny")), from_folder);
    let asked = server.requests().len();
    assert_eq!(desk.run(&format!("{EVAL} someone/tiny")), from_folder);
    // A mistyped path is not looked for on the server either.
    desk.refuses(&format!("{EVAL} run/typo"), "cannot read run/typo/config.json");
    assert_eq!(server.requests().len(), asked);
    desk.refuses(&format!("{EVAL} someone/else"), "check the name, and if the model is gated");
}

#[test]
fn a_download_that_is_cut_off_goes_on_from_there() {
    let mut desk = Desk::new();
    let (server, fault) = hub(&mut desk);
    *fault.lock().unwrap() = Fault::CutOff;
    let line = format!("{EVAL} someone/tiny");
    desk.refuses(&line, &format!("someone/tiny/{SHARD} was cut off after 3000 bytes"));
    *fault.lock().unwrap() = Fault::None;
    desk.run(&line);
    assert_eq!(server.requests().last().unwrap().header("range"), Some("bytes=3000-"));
}

#[test]
fn a_damaged_download_is_not_kept_and_a_missing_shard_is_named() {
    let mut desk = Desk::new();
    let (_server, fault) = hub(&mut desk);
    let line = format!("{EVAL} someone/tiny");
    *fault.lock().unwrap() = Fault::Damaged;
    desk.refuses(&line, "arrived damaged, and has been deleted; run the same command again");
    *fault.lock().unwrap() = Fault::None;
    desk.run(&line);

    *fault.lock().unwrap() = Fault::Missing;
    fs::remove_dir_all(desk.path("hub")).unwrap();
    desk.refuses(&line, &format!("the shard {SHARD} is missing"));
}

#[test]
fn too_little_memory_is_found_before_the_weights_are_downloaded() {
    let mut desk = Desk::new();
    let (server, _) = hub(&mut desk);
    desk.refuses(&format!("{EVAL} someone/tiny --max-memory 0.00001"), "too little memory");
    assert!(server.requests().iter().all(|request| request.head.contains("/config.json")));
}
