//! Where each operation is found under `/api/v1`, and who may call it.

use roost_store::access::Role;

use self::Access::{Admin, Anyone, Bills, SignedIn, Viewer};
use self::Method::{Delete, Get, Post, Put};

/// What every route's path starts with.
pub const PREFIX: &str = "/api/v1";
/// Asks for an answer as the command would print it, which is how `roost --url` gets it. It is one
/// line of JSON, which the output of a long report follows.
pub const TRANSCRIPT: &str = "application/vnd.roost.transcript+json";

/// The HTTP methods that routes use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Put,
    Delete,
}

impl Method {
    /// As a request line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        }
    }

    /// Whether its parameters come in the body, rather than in the query.
    pub fn has_body(self) -> bool {
        matches!(self, Self::Post | Self::Put)
    }
}

/// The least role that may call a route.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Every role.
    SignedIn,
    /// Anyone who sees jobs, if only their own.
    Anyone,
    /// Also the role that sees one cost centre's bills. The command must keep it to those.
    Bills,
    Viewer,
    Admin,
}

impl Access {
    /// Whether a caller with `role` may call the route.
    pub fn admits(self, role: &Role) -> bool {
        match role {
            Role::Admin => true,
            Role::Viewer => self != Admin,
            Role::Own(_) => matches!(self, SignedIn | Anyone),
            Role::Centre(_) => matches!(self, SignedIn | Bills),
        }
    }

    /// Who is admitted, in words for a message.
    pub fn roles(self) -> &'static str {
        match self {
            SignedIn => "any role",
            Anyone => "any role but a cost centre's",
            Bills => "the admin, viewer or centre role",
            Viewer => "the admin or viewer role",
            Admin => "the admin role",
        }
    }
}

/// One command as the API serves it. Its parameters are those of the command.
#[derive(Debug)]
pub struct Route {
    pub method: Method,
    /// A `{segment}` is the parameter of that name.
    pub path: &'static str,
    /// Its words on the command line.
    pub command: &'static str,
    pub access: Access,
    /// The command's parameters that this route does not take.
    pub without: &'static [&'static str],
    /// A switch that is always on for this route.
    pub implies: Option<&'static str>,
}

const fn route(method: Method, path: &'static str, command: &'static str, access: Access) -> Route {
    Route { method, path, command, access, without: &[], implies: None }
}

/// With these a caller could have the collector read any file, and send it to any address.
const LOCAL_FEED_FLAGS: &[&str] = &["service_url", "token_file"];

/// Every route of the API. A line here serves a command and describes it in OpenAPI.
pub const ROUTES: &[Route] = &[
    route(Get, "/reports", "report", Anyone),
    route(Get, "/jobs/{id}", "job", Anyone),
    route(Get, "/power", "power", Viewer),
    route(Get, "/idle", "idle", Viewer),
    route(Get, "/efficiency", "efficiency", Viewer),
    route(Get, "/hs23", "hs23 list", Viewer),
    route(Put, "/hs23", "hs23 load", Admin),
    route(Delete, "/hs23", "hs23 remove", Admin),
    route(Get, "/savings", "savings", Viewer),
    route(Get, "/history", "history", Viewer),
    route(Get, "/nodes", "nodes", Viewer),
    route(Get, "/nodes/why", "why", Viewer),
    route(Post, "/nodes/sleep", "sleep", Admin),
    Route {
        // These act from the caller's machine.
        without: &["mac", "to", "secure_on", "rooster"],
        ..route(Post, "/nodes/wake", "wake", Admin)
    },
    route(Post, "/nodes/maintenance", "maintenance", Admin),
    route(Get, "/limits", "limit list", Viewer),
    route(Post, "/limits", "limit set", Admin),
    route(Delete, "/limits", "limit remove", Admin),
    route(Get, "/curves", "curve list", Viewer),
    route(Post, "/curves", "curve load", Admin),
    route(Delete, "/curves", "curve remove", Admin),
    route(Get, "/nodes/enrolments", "node list", Viewer),
    route(Post, "/nodes/allow", "node allow", Admin),
    route(Post, "/nodes/revoke", "node revoke", Admin),
    route(Post, "/nodes/retire", "node retire", Admin),
    route(Post, "/nodes/rename", "node rename", Admin),
    route(Get, "/brokers", "broker list", Viewer),
    route(Post, "/brokers/revoke", "broker revoke", Admin),
    route(Get, "/groups", "group list", Viewer),
    route(Post, "/groups/{group}/members", "group add", Admin),
    route(Delete, "/groups/{group}/members", "group remove", Admin),
    route(Get, "/pue", "pue list", Viewer),
    route(Post, "/pue", "pue set", Admin),
    route(Delete, "/pue", "pue remove", Admin),
    route(Get, "/timezone", "timezone show", SignedIn),
    route(Put, "/timezone", "timezone set", Admin),
    route(Get, "/tariffs", "tariff list", Viewer),
    route(Post, "/tariffs", "tariff set", Admin),
    route(Delete, "/tariffs", "tariff remove", Admin),
    route(Post, "/tariffs/series", "tariff load", Admin),
    Route { without: LOCAL_FEED_FLAGS, ..route(Post, "/tariffs/fetch", "tariff fetch", Admin) },
    route(Get, "/tariffs/feeds", "tariff feeds", Viewer),
    Route { without: LOCAL_FEED_FLAGS, ..route(Post, "/tariffs/feeds", "tariff follow", Admin) },
    route(Delete, "/tariffs/feeds", "tariff unfollow", Admin),
    Route { without: LOCAL_FEED_FLAGS, ..route(Post, "/carbon/fetch", "carbon fetch", Admin) },
    route(Get, "/carbon/feeds", "carbon feeds", Viewer),
    Route { without: LOCAL_FEED_FLAGS, ..route(Post, "/carbon/feeds", "carbon follow", Admin) },
    route(Delete, "/carbon/feeds", "carbon unfollow", Admin),
    route(Get, "/carbon", "carbon list", Viewer),
    route(Post, "/carbon", "carbon set", Admin),
    route(Delete, "/carbon", "carbon remove", Admin),
    route(Post, "/carbon/series", "carbon load", Admin),
    route(Get, "/carbon/factors", "carbon factors", Viewer),
    route(Post, "/carbon/market", "carbon market", Admin),
    route(Post, "/carbon/embodied", "carbon embodied", Admin),
    route(Put, "/site", "apply", Admin),
    route(Get, "/statements", "billing months", Bills),
    Route {
        without: &["close", "partial", "accept", "reopen", "reason"],
        ..route(Get, "/statements/{month}", "statement", Bills)
    },
    Route {
        implies: Some("close"),
        without: &["reopen", "reason", "centre", "carbon"],
        ..route(Post, "/statements/{month}/close", "statement", Admin)
    },
    Route {
        implies: Some("reopen"),
        without: &["close", "partial", "accept", "part", "html", "centre", "carbon"],
        ..route(Post, "/statements/{month}/reopen", "statement", Admin)
    },
    route(Get, "/billing", "billing show", Viewer),
    route(Post, "/billing", "billing set", Admin),
    route(Get, "/billing/mail", "billing mail", Viewer),
    route(Get, "/cost-centres", "cost-centres list", Viewer),
    route(Put, "/cost-centres", "cost-centres load", Admin),
    route(Get, "/credits", "credit list", Viewer),
    route(Post, "/credits", "credit add", Admin),
    route(Delete, "/credits/{id}", "credit remove", Admin),
    route(Get, "/budgets", "budget list", SignedIn),
    route(Post, "/budgets", "budget set", Admin),
    route(Delete, "/budgets/{id}", "budget remove", Admin),
    route(Get, "/monthly-mail", "monthly-mail list", Anyone),
    route(Put, "/monthly-mail", "monthly-mail on", Anyone),
    route(Delete, "/monthly-mail", "monthly-mail off", Anyone),
    route(Get, "/agreements", "agreement list", Anyone),
    route(Get, "/agreements/{id}", "agreement show", Anyone),
    route(Get, "/agreements/{id}/jobs", "agreement jobs", Anyone),
    route(Get, "/agreements/{id}/offer", "agreement export", Anyone),
    route(Get, "/ws-agreement/template", "agreement template", Anyone),
    route(Post, "/ws-agreement/terms", "agreement import", Admin),
    route(Get, "/relationships", "relationship list", Viewer),
    route(Put, "/relationships/{name}", "relationship set", Admin),
    route(Delete, "/relationships/{name}", "relationship remove", Admin),
    route(Get, "/deadlines", "deadlines report", Anyone),
    route(Get, "/deadlines/prices", "deadlines prices", Anyone),
    route(Put, "/deadlines/prices", "deadlines set-prices", Admin),
    route(Delete, "/deadlines/prices", "deadlines remove-prices", Admin),
    route(Post, "/imports", "import", Admin),
    route(Get, "/changes", "changes", Viewer),
    route(Get, "/status", "status", Admin),
    route(Get, "/doctor", "doctor", Admin),
    route(Get, "/verify", "verify", Viewer),
    route(Get, "/collectors", "collectors", Viewer),
    route(Get, "/whoami", "whoami", SignedIn),
    route(Get, "/certificate", "certificate", Viewer),
    route(Get, "/tokens", "token list", Admin),
    route(Post, "/tokens", "token create", Admin),
    route(Delete, "/tokens/{id}", "token revoke", Admin),
];

impl Route {
    /// Each segment of the path: `Ok` the name of a parameter, or `Err` a fixed word.
    pub fn segments(&self) -> impl Iterator<Item = Result<&'static str, &'static str>> {
        self.path.split('/').skip(1).map(|segment| {
            segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).ok_or(segment)
        })
    }

    /// Whether the parameter of that name is a segment of the path.
    pub fn has_in_path(&self, name: &str) -> bool {
        self.segments().any(|segment| segment == Ok(name))
    }
}
