//! WS-Agreement offers and templates.

use jiff::tz::TimeZone;
use roost_terms::Money;
use roost_terms::sla::{Draft, Offer, PriceList, Template, Terms, offer_xml, template_xml};

use crate::{now, read, terms};

fn offer(terms: &Terms) -> String {
    offer_xml(&Offer { id: "a\"1", user: "<ann&\u{1}>", pool: "pool", terms, money: None })
}

/// As another program might write it: other prefixes, and JSDL.
fn foreign(resources: &str, more: &str) -> String {
    format!(
        r#"<AgreementOffer xmlns="http://schemas.ggf.org/graap/2007/03/ws-agreement"
            xmlns:j="http://schemas.ggf.org/jsdl/2005/11/jsdl" xmlns:r="urn:roost:sla:1">
          <Context/><Terms><All>
            <ServiceDescriptionTerm><j:JobDefinition><j:JobDescription>
              <j:Resources>{resources}</j:Resources>
            </j:JobDescription></j:JobDefinition></ServiceDescriptionTerm>
            <ServiceDescriptionTerm><r:t_D>1<!-- and a half --><![CDATA[.5h]]></r:t_D></ServiceDescriptionTerm>
            <ServiceDescriptionTerm><r:deadline>2026-12-25T18:00:00+01:00</r:deadline></ServiceDescriptionTerm>
            {more}
          </All></Terms></AgreementOffer>"#
    )
}

#[test]
fn every_term_survives_export_and_import_and_names_stay_text() {
    let all = terms(
        "T_S = +1h; T_F = +2d; N_CPU = 1, 4..8; t_UP = 9h; t_D = t_UP / N_CPU; t_max = 2 * t_D; \
         B_job = d(N_CPU); V_pr = 1.25; V_pn = 0.5; V_tot = V_pr * (R_ld < 0.5); \
         satisfaction = N_CPU > 1; prefer = cleanest",
    );
    let xml = offer(&all);
    assert!(xml.contains(">&lt;ann&amp;\u{fffd}&gt;<") && xml.contains("Id=\"a&quot;1\""), "{xml}");
    assert_eq!(read(&xml), Ok(all));
}

#[test]
fn the_agreed_money_is_a_reward_and_a_penalty() {
    let money = Some(("EUR".parse().unwrap(), Money(150), Money(100)));
    let plain = terms("T_F = +2d; t_D = 1h");
    let xml = offer_xml(&Offer { id: "1", user: "ann", pool: "pool", terms: &plain, money });
    assert_eq!(read(&xml), Ok(terms("T_F = +2d; t_D = 1h; V_pr = 1.50; V_pn = 1.00")));
}

#[test]
fn a_template_is_filled_in_and_then_held_to_its_limits() {
    let prices = PriceList::new("0.05".parse().unwrap());
    let prices = Some(("EUR".parse().unwrap(), &prices));
    let xml = template_xml(&Template { pool: "pool", most_cpus: 16, prices });
    let filled = |cpus| {
        let mut draft = Draft::read(&xml, now(), &TimeZone::UTC).unwrap();
        for (key, value) in [("deadline", "+1d"), ("estimate", "1h"), ("cpus", cpus)] {
            draft.set(key, value, now(), &TimeZone::UTC).unwrap();
        }
        draft.finish().map_err(|error| error.to_string())
    };
    assert_eq!(filled("16"), Ok(terms("T_F = +1d; t_D = 1h; N_CPU = 16")));
    assert_eq!(
        filled("8..17").unwrap_err(),
        "N_CPU = 17 is outside the template's maxInclusive of 16"
    );
}

#[test]
fn another_programs_prefixes_and_jsdl_are_understood() {
    let cpus = "<j:TotalCPUCount><j:Exact>2.0</j:Exact><j:Range><j:LowerBound>4</j:LowerBound>\
                <j:UpperBound>6</j:UpperBound></j:Range></j:TotalCPUCount>";
    let expected = terms("T_F = 2026-12-25 17:00; t_D = 1.5h; N_CPU = 2, 4..6");
    assert_eq!(read(&foreign(cpus, "")), Ok(expected));
}

#[test]
fn what_cannot_be_honoured_or_is_over_a_limit_is_refused() {
    let dtd = format!("<!DOCTYPE a [<!ENTITY b 'c'>]>{}", foreign("", ""));
    let choice = "<ExactlyOne><All/><All/></ExactlyOne>";
    let twice = "<ServiceDescriptionTerm><r:T_F>+1d</r:T_F></ServiceDescriptionTerm>";
    let uptime = "<GuaranteeTerm><ServiceLevelObjective><CustomServiceLevel>99%</CustomServiceLevel>\
                  </ServiceLevelObjective></GuaranteeTerm>";
    for (xml, cause) in [
        (dtd, "it has a DTD"),
        (
            foreign("<j:TotalDiskSpace/>", ""),
            "<TotalDiskSpace> on line 5 is nothing that Roost can",
        ),
        (foreign("", uptime), "<CustomServiceLevel> on line 9"),
        (foreign("", choice), "offers alternatives"),
        (foreign("", twice), "gives T_F a second time"),
        (foreign("", &("<All>".repeat(40) + &"</All>".repeat(40))), "more than 32 levels"),
        (foreign("", &"<All/>".repeat(3000)), "more than 2000 nodes"),
        (foreign("", &" ".repeat(70_000)), "more than 65536 bytes"),
        (foreign("", "<All>"), "not a WS-Agreement offer"),
        (foreign("", "").replace("2026", "2020"), "line 8: the deadline"),
        ("<Envelope/>".to_owned(), "is not an AgreementOffer or a Template"),
    ] {
        let said = read(&xml).unwrap_err();
        assert!(said.contains(cause), "{cause}: {said}");
    }
}
