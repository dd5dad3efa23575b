//! A fault that lasts is logged once when it begins and once when it ends.

use std::fmt::Display;

#[derive(Debug, Default)]
pub struct Warning(Option<String>);

impl Warning {
    pub fn raise(&mut self, fault: impl Display) {
        let fault = fault.to_string();
        if self.0.as_ref() != Some(&fault) {
            tracing::warn!("{fault}");
            self.0 = Some(fault);
        }
    }

    pub fn clear(&mut self, news: &str) {
        if self.0.take().is_some() {
            tracing::info!("{news}");
        }
    }

    pub fn is_raised(&self) -> bool {
        self.0.is_some()
    }
}
