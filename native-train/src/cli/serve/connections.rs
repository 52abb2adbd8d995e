//! Accepts connections, and closes those that stall, so that the server never runs out of threads or
//! file descriptors.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    thread,
    time::{Duration, Instant},
};

/// The most connections that are open at once. A browser opens six.
const MAX_CONNECTIONS: usize = 128;
/// The descriptors that are left for other uses than connections and their files.
const SPARE_DESCRIPTORS: usize = 8;
/// A connection is closed if one read or write takes this long.
const TIMEOUT: Duration = Duration::from_secs(30);
/// When there is no room for a new connection, those that have stalled for this long are closed.
const CROWDED_TIMEOUT: Duration = Duration::from_millis(500);
/// How long the server waits before it looks for room again.
const PAUSE: Duration = Duration::from_millis(10);

/// A stream that knows how long it has stalled.
pub struct Connection {
    stream: TcpStream,
    /// When the connection was accepted, or last took bytes of its answer. Bytes of the request do not
    /// count, since a request could then go on for ever.
    last_progress: Mutex<Instant>,
}

impl Connection {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        Ok(Self { stream, last_progress: Instant::now().into() })
    }

    fn last_progress(&self) -> MutexGuard<'_, Instant> {
        self.last_progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for &Connection {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        (&self.stream).read(bytes)
    }
}

impl Write for &Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.stream).write(bytes).inspect(|_| *self.last_progress() = Instant::now())
    }

    fn flush(&mut self) -> io::Result<()> {
        (&self.stream).flush()
    }
}

/// A listener, and the connections that it has accepted.
pub struct Connections {
    listener: TcpListener,
    open: Vec<Weak<Connection>>,
    limit: usize,
}

impl Connections {
    pub fn new(listener: TcpListener) -> Self {
        // A connection needs a descriptor for itself and one for its file. Opening that many is the
        // one portable way to learn whether the process may have them.
        let wanted = 2 * MAX_CONNECTIONS + SPARE_DESCRIPTORS;
        let free = Vec::from_iter((0..wanted).map_while(|_| listener.try_clone().ok())).len();
        let limit = (free.saturating_sub(SPARE_DESCRIPTORS) / 2).max(1);
        Self { listener, open: Vec::new(), limit }
    }

    /// Calls `answer` for each connection. Each has its own thread, since a browser leaves some idle,
    /// and those would fill a pool.
    pub fn serve(mut self, answer: impl Fn(&Connection) + Sync) -> ! {
        let answer = &answer;
        thread::scope(|scope| {
            loop {
                let connection = Arc::new(self.accept());
                let answering = || {
                    let connection = Arc::clone(&connection);
                    move || answer(&connection)
                };
                while thread::Builder::new().spawn_scoped(scope, answering()).is_err() {
                    self.make_room();
                }
                self.open.push(Arc::downgrade(&connection));
            }
        })
    }

    /// Waits for room, and then for a connection.
    fn accept(&mut self) -> Connection {
        loop {
            self.open.retain(|connection| connection.strong_count() > 0);
            if self.open.len() < self.limit
                && let Ok((stream, _)) = self.listener.accept()
                && let Ok(connection) = Connection::new(stream)
            {
                return connection;
            }
            self.make_room();
        }
    }

    /// Shuts down the connections that have stalled, and gives their threads time to end.
    fn make_room(&self) {
        for connection in self.open.iter().filter_map(Weak::upgrade) {
            if connection.last_progress().elapsed() > CROWDED_TIMEOUT {
                // This fails only if the connection has ended already.
                let _ = connection.stream.shutdown(Shutdown::Both);
            }
        }
        thread::sleep(PAUSE);
    }
}
