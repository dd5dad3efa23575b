//! All that can be asked or ordered of a collector.
//!
//! An operation is written once, as a command: clap's definition gives its parameters, and it
//! answers through a [`Context`]. A line in `routes.rs` then serves it over HTTP, describes it in
//! OpenAPI, and lets `roost --url` call it.

use roost_program::Failure;

use crate::access::{identity, members, token};
use crate::accounts::{
    apply, billing, budget, change, cost_centres, credit, group, monthly_mail, past, pue, rates,
    report, statement, timezone,
};
use crate::agreements::{agreement, deadlines, relationship};
use crate::ledger::{backup, collectors, verify};
use crate::power::{curve, history, hs23, limit, nodes, savings, sleep, wake};
use crate::{Context, doctor};

/// A command with its arguments. `roost --help` lists them in this order.
#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    Report(report::ReportCommand),
    Job(report::Job),
    Power(report::PoolPower),
    Idle(report::Idle),
    Efficiency(report::Efficiency),
    #[command(subcommand)]
    Hs23(hs23::Hs23),
    Nodes(nodes::Nodes),
    Sleep(sleep::Sleep),
    Wake(wake::Wake),
    Maintenance(sleep::Maintenance),
    Why(history::Why),
    History(history::History),
    Savings(savings::Savings),
    #[command(subcommand)]
    Limit(limit::LimitCommand),
    #[command(subcommand)]
    Curve(curve::Curve),
    Audit(Box<past::Audit>),
    Import(past::Import),
    #[command(subcommand)]
    Pue(pue::PueCommand),
    #[command(subcommand)]
    Group(group::Group),
    #[command(subcommand)]
    Tariff(rates::Tariff),
    #[command(subcommand)]
    Carbon(rates::Carbon),
    #[command(subcommand)]
    Timezone(timezone::Timezone),
    Apply(apply::Apply),
    Statement(statement::StatementCommand),
    #[command(subcommand)]
    CostCentres(cost_centres::CostCentres),
    #[command(subcommand)]
    Billing(billing::Billing),
    #[command(subcommand)]
    Credit(credit::Credit),
    #[command(subcommand)]
    Budget(budget::BudgetCommand),
    #[command(subcommand)]
    MonthlyMail(monthly_mail::MonthlyMailCommand),
    #[command(subcommand)]
    Agreement(agreement::AgreementCommand),
    #[command(subcommand)]
    Relationship(relationship::RelationshipCommand),
    #[command(subcommand)]
    Deadlines(deadlines::Deadlines),
    Changes(change::log::Changes),
    Status(doctor::Status),
    Doctor(doctor::Doctor),
    Verify(verify::Verify),
    Collectors(collectors::Collectors),
    Backup(backup::Backup),
    Restore(backup::Restore),
    #[command(subcommand)]
    Token(token::TokenCommand),
    #[command(subcommand)]
    Node(members::NodeCommand),
    #[command(subcommand)]
    Broker(members::BrokerCommand),
    Whoami(identity::Whoami),
    Certificate(identity::Certificate),
}

impl Operation {
    /// Carries it out, and answers through `context`.
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let done = self.dispatch(context);
        context.keep_new_decisions();
        done
    }

    fn dispatch(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Report(command) => command.run(context),
            Self::Job(command) => command.run(context),
            Self::Power(command) => command.run(context),
            Self::Idle(command) => command.run(context),
            Self::Efficiency(command) => command.run(context),
            Self::Hs23(command) => command.run(context),
            Self::Nodes(command) => command.run(context),
            Self::Sleep(command) => command.run(context),
            Self::Wake(command) => command.run(context),
            Self::Maintenance(command) => command.run(context),
            Self::Why(command) => command.run(context),
            Self::History(command) => command.run(context),
            Self::Savings(command) => command.run(context),
            Self::Limit(command) => command.run(context),
            Self::Curve(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Pue(command) => command.run(context),
            Self::Group(command) => command.run(context),
            Self::Tariff(command) => command.run(context),
            Self::Carbon(command) => command.run(context),
            Self::Timezone(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::Statement(command) => command.run(context),
            Self::CostCentres(command) => command.run(context),
            Self::Billing(command) => command.run(context),
            Self::Credit(command) => command.run(context),
            Self::Budget(command) => command.run(context),
            Self::MonthlyMail(command) => command.run(context),
            Self::Agreement(command) => command.run(context),
            Self::Relationship(command) => command.run(context),
            Self::Deadlines(command) => command.run(context),
            Self::Changes(command) => command.run(context),
            Self::Status(command) => command.run(context),
            Self::Doctor(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Collectors(command) => command.run(context),
            Self::Backup(command) => command.run(context),
            Self::Restore(command) => command.run(context),
            Self::Token(command) => command.run(context),
            Self::Node(command) => command.run(context),
            Self::Broker(command) => command.run(context),
            Self::Whoami(command) => command.run(context),
            Self::Certificate(command) => command.run(context),
        }
    }
}
