//! The commands that users run on a submit host, with no token: the host's broker vouches for them.
//!
//! A broker speaks only for its own host. So whomever it names, it is shown only the jobs that were
//! submitted there.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use roost_program::Failure;
use roost_program::table::{Format, View};
use roost_store::access::{Owner, Role};

use crate::{Access, Answer, Caller, Context, Operation, ROUTES, Remote, Route, SubmitHost};

/// The first words of the commands.
const COMMANDS: [&str; 4] = ["report", "job", "agreement", "monthly-mail"];

/// One user's command, as a broker passed it on.
#[derive(Debug)]
pub struct Brokered {
    pub host: SubmitHost,
    pub user: String,
    /// Root answers for all of the host's agreements, and so sees them.
    pub is_root: bool,
    /// Such as `agreement list`.
    pub command: String,
    /// By the names of the route's parameters.
    pub arguments: Vec<(String, Vec<String>)>,
    pub format: Format,
    pub view: View,
}

impl Brokered {
    /// The route of `command`, if a broker may pass it on.
    pub fn route(command: &str) -> Option<&'static Route> {
        let first = command.split(' ').next().filter(|first| COMMANDS.contains(first));
        first.and(ROUTES.iter().find(|it| it.command == command && it.access == Access::Anyone))
    }

    /// Gives all that the command said, and how it ended. Setting `abandoned` ends it early.
    pub fn run(self, data_dir: &Path, abandoned: Arc<AtomicBool>) -> (Answer, Result<(), Failure>) {
        let operation = self.operation();
        let name = format!("{} at {}", self.user, self.host.broker);
        let role = match operation {
            Ok(Operation::Agreement(_)) if self.is_root => Role::Viewer,
            _ => Role::Own(Owner::User(self.user)),
        };
        let (answer, uploads) = Default::default();
        let remote = Remote { answer, uploads, abandoned, is_read: true };
        let mut context = Context::new(data_dir, self.format, Caller { name, role }, Some(remote));
        (context.view, context.host) = (self.view, Some(self.host));
        let ended = operation.and_then(|operation| operation.run(&context));
        (context.remote.map(|remote| remote.answer.take()).unwrap_or_default(), ended)
    }

    fn operation(&self) -> Result<Operation, Failure> {
        let unknown = |what: &str| {
            Failure::bad_input(format!("the collector takes no `{what}` through a broker"))
        };
        let route = Self::route(&self.command).ok_or_else(|| unknown(&self.command))?;
        let parameters = route.parameters();
        let given = self.arguments.iter().map(|(name, values)| {
            let parameter = parameters.iter().find(|it| it.name == *name);
            // A file would be one of the collector's.
            let parameter = parameter.filter(|it| it.kind != crate::Kind::File);
            let values = values.iter().map(OsString::from).collect();
            Ok((parameter.ok_or_else(|| unknown(name))?.clone(), values))
        });
        route.operation(&given.collect::<Result<Vec<_>, Failure>>()?)
    }
}
