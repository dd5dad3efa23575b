//! How much the HTTP server takes on. `docs/reference/safety.md` lists these.

use std::time::Duration;

/// Half of the usual limit on open files.
pub(super) const CONNECTIONS: usize = 512;
/// So that one machine cannot take them all. This one and a sign-on proxy speak for many.
pub(super) const CONNECTIONS_PER_ADDRESS: usize = 64;
/// Those beyond the limits that are being told so. Any more are closed with no answer.
pub(super) const REFUSALS: usize = 64;
/// For each caller but an admin, and for each address's failed sign-ins. A page of the dashboard
/// makes about ten.
pub(super) const REQUESTS_PER_SECOND: u64 = 20;
pub(super) const REQUEST_BURST: u32 = 600;
/// Bounds the memory in which their rates are kept.
pub(super) const RATED_CALLERS: usize = 20_000;
/// The request line and headers: room for a sign-on service's cookies and a long list of nodes.
pub(super) const HEAD_BYTES: usize = 64 << 10;
/// For the TLS handshake, a request's head, a JSON body, each part of an upload, and a peer that
/// has stopped reading.
pub(super) const SILENCE: Duration = Duration::from_secs(30);
/// How long the rest of a refused request is read and dropped, so that the refusal arrives.
pub(super) const LINGER: Duration = Duration::from_secs(2);
/// The names of 10,000 nodes fit.
pub(super) const JSON_BYTES: usize = 1 << 20;
/// Years of a large pool's history, gzipped. It goes to disk, not to memory.
pub(super) const UPLOAD_BYTES: u64 = 1 << 30;
pub(super) const UPLOAD_PARTS: usize = 1000;
/// What may come between two pieces of content, such as a part's headers. It is held in memory.
pub(super) const UPLOAD_FRAMING_BYTES: usize = 4 << 20;

pub(super) const DEFAULT_PAGE_ROWS: usize = 1000;
pub(super) const MAX_PAGE_ROWS: usize = 10_000;
/// How long a result is kept after one of its pages was last asked for.
pub(super) const RESULT_LIFETIME: Duration = Duration::from_secs(300);
pub(super) const RESULTS_PER_CALLER: usize = 8;
/// About 300 MB in all: a report of 300,000 attempts.
pub(super) const RESULT_CELLS: usize = 10_000_000;

/// Reads at once by admins and viewers. Each takes a core while it runs.
pub(super) const READS: usize = 4;
/// Reads at once by those who see only their own jobs, who so cannot crowd out the rest.
pub(super) const OWN_READS: usize = 2;
/// Small questions at once, which never wait behind reports.
pub(super) const LOOKUPS: usize = 4;
pub(super) const OWN_LOOKUPS: usize = 2;
/// Changes and orders at once. Most of their time is spent waiting for nodes.
pub(super) const ORDERS: usize = 16;
/// How long a request waits for its turn.
pub(super) const QUEUE_TIME: Duration = Duration::from_secs(30);
pub(super) const READ_TIME: Duration = Duration::from_secs(120);
/// Long enough for an import, or to wait for a whole pool to wake.
pub(super) const ORDER_TIME: Duration = Duration::from_secs(3600);
