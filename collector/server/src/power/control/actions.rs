//! Carries out what the planner has decided: messages to agents, and errands that may be slow.

use std::sync::Arc;

use roost_condor::pool::Sleeper;
use roost_core::power::{Action, Means};
use roost_link::CollectorMessage;
use roost_model::NodeName;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::Control;
use crate::power::bmc::bmc_of;
use crate::power::{News, wakers};

impl Control {
    pub(super) fn carry_out(&mut self, node: NodeName, action: Action) {
        let Some(entry) = self.directory.entries.get(&node) else { return };
        let message = match action {
            Action::Sleep(order) => CollectorMessage::Sleep(order),
            Action::Clear(order) => CollectorMessage::Cleared(order),
            Action::StayAwake => CollectorMessage::StayAwake,
            Action::Relay(packet) => CollectorMessage::Relay(packet),
            Action::Restrict(order) => CollectorMessage::Restrict(order),
            Action::Packet(packet) => {
                let to = self.options.wake_packets_to;
                self.errands.spawn_blocking(move || wakers::packet(&node, &packet, to));
                return;
            }
            Action::Bmc => {
                let Some(bmc) = bmc_of(&self.options.bmcs, &node) else { return };
                return self.wake(node, Means::Bmc, move || wakers::bmc(&bmc));
            }
            Action::Command => {
                let Some(command) = self.options.wake_command.clone() else { return };
                let variables = wakers::variables(&node, &entry.facts, entry.packet);
                return self
                    .wake(node, Means::Command, move || wakers::command(&command, variables));
            }
            Action::KeepAds(order) => {
                let machine = entry.facts.machine.clone().unwrap_or_default();
                return self.send_errand(self.captures.clone(), move || {
                    let ads = Sleeper::capture(&machine)
                        .inspect_err(|error| tracing::warn!(%node, "cannot get its ads: {error}"));
                    Some(News::Ads(node, order, ads.ok().flatten()))
                });
            }
        };
        entry.send(message);
    }

    fn wake(
        &mut self,
        node: NodeName,
        means: Means,
        work: impl FnOnce() -> Result<(), String> + Send + 'static,
    ) {
        let work = move || work().err().map(|why| News::Failed(node, means, why));
        self.send_errand(self.wakers.clone(), work);
    }

    fn send_errand(
        &mut self,
        limit: Arc<Semaphore>,
        work: impl FnOnce() -> Option<News> + Send + 'static,
    ) {
        let power = self.power.clone();
        self.errands.spawn(async move {
            let _turn = limit.acquire().await;
            if let Ok(Some(news)) = spawn_blocking(work).await {
                power.tell(news).await;
            }
        });
    }
}
