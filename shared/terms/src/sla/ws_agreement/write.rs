//! Writes an offer or a template.

use std::fmt::Display;

use super::{ROOST, SCHEMA, WSAG};
use crate::sla::{PriceList, Terms};
use crate::{Currency, Money};

/// What [`offer_xml`] writes.
#[derive(Debug, Clone, Copy)]
pub struct Offer<'a> {
    pub id: &'a str,
    pub user: &'a str,
    pub pool: &'a str,
    pub terms: &'a Terms,
    /// The agreed price, and then the penalty.
    pub money: Option<(Currency, Money, Money)>,
}

/// What [`template_xml`] writes.
#[derive(Debug, Clone, Copy)]
pub struct Template<'a> {
    pub pool: &'a str,
    /// Of the largest node.
    pub most_cpus: u32,
    pub prices: Option<(Currency, &'a PriceList)>,
}

/// The offer as a WS-Agreement document, with its reward and penalty if it is priced.
pub fn offer_xml(offer: &Offer) -> String {
    let mut entries = offer.terms.entries();
    let deadline = entries.remove(usize::from(offer.terms.earliest.is_some()));
    let mut xml = Writer::new("wsag:AgreementOffer", ("wsag:AgreementId", offer.id));
    xml.context(Some(offer.user), offer.pool);
    xml.terms(&entries, &deadline.1, |xml| {
        let Some((currency, price, penalty)) = offer.money else { return };
        xml.compensation("wsag:Penalty", currency, currency.show(penalty));
        xml.compensation("wsag:Reward", currency, currency.show(price));
    });
    xml.finish()
}

/// Its terms are blank, for the user to fill in or to give as flags.
pub fn template_xml(template: &Template) -> String {
    let mut xml = Writer::new("wsag:Template", ("wsag:TemplateId", "roost-deadline"));
    xml.context(None, template.pool);
    xml.terms(&["T_S", "N_CPU", "t_D", "t_max"].map(|name| (name, String::new())), "", |xml| {
        let Some((currency, prices)) = template.prices else { return };
        xml.open("wsag:CustomBusinessValue", &[]);
        xml.open("roost:Prices", &[("currency", &currency.to_string())]);
        xml.leaf("roost:CoreHour", prices.core_hour);
        xml.leaf("roost:DiscountPercent", prices.discount);
        xml.leaf("roost:BonusPercent", prices.bonus);
        xml.leaf("roost:ChargePercent", prices.charge);
        xml.leaf("roost:PenaltyPercent", prices.penalty);
    });
    xml.open("wsag:CreationConstraints", &[]);
    xml.open("wsag:Item", &[("wsag:Name", "N_CPU")]);
    xml.leaf("wsag:Location", "//roost:N_CPU");
    xml.open("wsag:ItemConstraint", &[]);
    xml.line("<xs:minInclusive value=\"1\"/>");
    xml.line(&format!("<xs:maxInclusive value=\"{}\"/>", template.most_cpus.max(1)));
    xml.finish()
}

struct Writer {
    text: String,
    open: Vec<&'static str>,
}

impl Writer {
    fn new(root: &'static str, id: (&str, &str)) -> Self {
        let text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
        let mut xml = Self { text, open: Vec::new() };
        xml.open(root, &[("xmlns:wsag", WSAG), ("xmlns:roost", ROOST), ("xmlns:xs", SCHEMA), id]);
        xml.leaf("wsag:Name", "Jobs with a deadline");
        xml
    }

    fn context(&mut self, user: Option<&str>, pool: &str) {
        self.open("wsag:Context", &[]);
        user.into_iter().for_each(|user| self.leaf("wsag:AgreementInitiator", user));
        self.leaf("wsag:AgreementResponder", pool);
        self.leaf("wsag:ServiceProvider", "AgreementResponder");
        self.close_to(1);
    }

    fn terms(&mut self, entries: &[(&str, String)], deadline: &str, values: impl Fn(&mut Self)) {
        self.open("wsag:Terms", &[]);
        self.open("wsag:All", &[]);
        self.open(
            "wsag:ServiceDescriptionTerm",
            &[("wsag:Name", "job"), ("wsag:ServiceName", "job")],
        );
        self.open("roost:Job", &[]);
        entries.iter().for_each(|(name, value)| self.leaf(&format!("roost:{name}"), value));
        self.close_to(3);
        let names = [("wsag:Name", "deadline"), ("wsag:Obligated", "ServiceProvider")];
        self.open("wsag:GuaranteeTerm", &names);
        self.line("<wsag:ServiceScope wsag:ServiceName=\"job\"/>");
        self.open("wsag:ServiceLevelObjective", &[]);
        self.open("wsag:KPITarget", &[]);
        self.leaf("wsag:KPIName", "finish");
        self.open("wsag:CustomServiceLevel", &[]);
        self.leaf("roost:T_F", deadline);
        self.close_to(4);
        self.open("wsag:BusinessValueList", &[]);
        values(self);
        self.close_to(1);
    }

    fn compensation(&mut self, name: &'static str, currency: Currency, amount: String) {
        let depth = self.open.len();
        self.open(name, &[]);
        self.line("<wsag:AssessmentInterval><wsag:Count>1</wsag:Count></wsag:AssessmentInterval>");
        self.leaf("wsag:ValueUnit", currency);
        self.leaf("wsag:ValueExpression", amount);
        self.close_to(depth);
    }

    fn line(&mut self, markup: &str) {
        self.text += &format!("{}{markup}\n", "  ".repeat(self.open.len()));
    }

    fn open(&mut self, name: &'static str, attributes: &[(&str, &str)]) {
        let pairs = attributes.iter().map(|(key, value)| format!(" {key}=\"{}\"", escaped(value)));
        self.line(&format!("<{name}{}>", pairs.collect::<String>()));
        self.open.push(name);
    }

    fn leaf(&mut self, name: &str, text: impl Display) {
        self.line(&format!("<{name}>{}</{name}>", escaped(&text.to_string())));
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(name) = self.open.pop()
        {
            self.line(&format!("</{name}>"));
        }
    }

    fn finish(mut self) -> String {
        self.close_to(0);
        self.text
    }
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '"' => "&quot;".to_owned(),
        // XML 1.0 cannot hold these at all.
        '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
