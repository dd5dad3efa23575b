//! Expressions, deadlines, terms files and WS-Agreement documents, and the evaluation of terms.
#![no_main]

use roost_model::Timestamp;
use roost_terms::sla::{Cpus, Draft, Expression, Terms, deadline};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let zone = jiff::tz::TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap();
    let now = Timestamp::from_seconds(1_800_000_000);
    let _ = (deadline(text, now, &zone), text.parse::<Cpus>(), text.parse::<Terms>());
    if let Ok(expression) = text.parse::<Expression>() {
        expression.constant();
    }
    if let Ok(terms) = Draft::read(text, now, &zone).and_then(Draft::finish) {
        let mut scope = terms.under(terms.at_rest(terms.usual_cpus()));
        let _ = (scope.lengths(), scope.value(), scope.penalty(), scope.satisfaction());
        terms.entries();
    }
});
