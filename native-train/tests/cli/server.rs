//! An HTTP server of the tests' own, on the loopback address.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

#[derive(Clone)]
pub struct Request {
    /// The first line, and the headers in lower case.
    pub head: String,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        reader.read_line(&mut head).ok()?;
        let headers = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        head.extend(headers.map(|line| line.to_lowercase() + "\n"));
        let mut request = Self { head, body: String::new() };
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut request.body).ok().map(|_| request)
    }
}

/// The bytes of a response. Each line of `headers` must end in CRLF.
pub fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let (body, close) = (body.as_ref(), "connection: close");
    let head = format!(
        "HTTP/1.1 {status} -\r\n{headers}{close}\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` is given each request and its number from 0, and gives the bytes to send.
    pub fn start(answer: impl Fn(&Request, usize) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (seen, answer) = (Arc::<Mutex<Vec<Request>>>::default(), Arc::new(answer));
        let log = seen.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map_while(Result::ok) {
                let Some(request) = Request::read(&stream) else { continue };
                let (answer, mut log) = (answer.clone(), log.lock().unwrap());
                let number = log.len();
                log.push(request.clone());
                std::thread::spawn(move || drop(stream.write_all(&answer(&request, number))));
            }
        });
        Self { url, seen }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}
