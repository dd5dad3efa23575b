//! Expressions and the terms file.

use roost_terms::sla::{Conditions, Cpus, Expression, Number, Terms};

use crate::{long, now, read, terms};

fn value(text: &str) -> Result<String, String> {
    let terms = terms("T_S = +0s; T_F = +10h; t_D = 2h; V_pr = 0.1");
    let result =
        text.parse().and_then(|it: Expression| terms.under(terms.at_rest(4)).evaluate(&it));
    result.map(|number| number.to_string()).map_err(|error| error.to_string())
}

#[test]
fn arithmetic_is_exact_and_binds_as_it_does_on_paper() {
    for (text, expected) in [
        ("V_pr + 0.2", "0.3"),
        ("1 + 2 * 3 - 4 / 8", "6.5"),
        ("10 - 3 - 2", "5"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("4^-0.5", "0.5"),
        ("2 / 3", "0.666666667"),
        ("-2 / 3", "-0.666666667"),
        ("2 / -3", "-0.666666667"),
        ("5e-2 * 1e3-1", "49"),
        ("T_F − T_S – 0.1·A", "33120"),
        ("t_L / 1h + t_T", "8.2"),
        ("1h 30m", "5400"),
        ("d(N_CPU - 1)", "6"),
        ("min(9, 7, 3, 8) + max(1, 2)", "5"),
        ("floor(-1.5) + 10 * ceil(1.5) + abs(-100) + mod(-1, 24)", "141"),
        ("if(N_CPU >= 4, 1, 1 / 0)", "1"),
        ("ramp(t_end, T_S + 1h, T_S + 5h)", "0.75"),
    ] {
        assert_eq!(value(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn a_faulty_expression_names_its_cause() {
    let (deep, long) = ("(".repeat(30) + "1" + &")".repeat(30), "1+".repeat(300) + "1");
    for (text, cause) in [
        ("", "a number or a term is missing at its end"),
        ("T_F T_S", "an operator is missing before `T_S`"),
        ("(1", "`)` is missing"),
        ("T_X", "`T_X` is not one of the terms T_S, T_F"),
        ("exec(1)", "is not one of the functions"),
        ("max(A)", "max takes 2 arguments, not 1"),
        ("1 / (N_CPU - 4)", "divides by zero"),
        ("9^9^9", "beyond 10^18"),
        ("sqrt(-1)", "gives no number"),
        ("B_RES", "B_RES has no value here"),
        (&deep, "nested more than 24 deep"),
        (&"-".repeat(500), "nested more than 24 deep"),
        (&long, "more than 512 bytes"),
    ] {
        let said = value(text).unwrap_err();
        assert!(said.contains(cause), "{text}: {said}");
    }
}

#[test]
fn no_text_panics_the_evaluator() {
    let parts =
        ["(", ")", "-", "+", "*", "/", "^", ",", "min(", "ramp(", "mod(", "d(", "0", "1e", "é"];
    let parts = [&parts[..], &["T_F", "A", "1e18", ".000000001", "7d", "<", " "]].concat();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text =
        || (0..rng.usize(1..8)).map(|_| parts[rng.usize(..parts.len())]).collect::<String>();
    assert!((0..20_000).filter(|_| value(&text()).is_ok()).count() > 500);
}

#[test]
fn duration_follows_from_processors_traffic_and_bandwidth() {
    let terms = terms("T_F = +2d; N_CPU = 1..8; t_UP = 24h; B_job = 5 * (N_CPU - 1)");
    let on = |cpus| {
        let conditions = Conditions { bandwidth: Some(Number::whole(10)), ..terms.at_rest(cpus) };
        terms.under(conditions).lengths().unwrap().expected()
    };
    assert_eq!([1, 2, 3, 4, 8].map(on), ["24h", "12h", "8h", "9h", "10h 30m"].map(long));
}

#[test]
fn terms_that_cannot_hold_are_refused_with_the_reason() {
    for (text, cause) in [
        ("T_F=+1d;estimate=2h;max-time=1h", "the estimate, 2h, is above the maximum, 1h"),
        ("T_F=+1d;cpus=1..4;t_UP=8h;max-time=4h", "the estimate, 8h, is above the maximum, 4h"),
        ("T_F=+1d", "needs an estimate of the run time, a maximum, or both"),
        ("t_D=1h", "no deadline"),
        ("T_F=+1d;t_D=90", "give it a unit"),
        ("T_F=+1d;t_D=0s", "not above zero"),
        ("T_F=+1d;t_D=400d", "over a year"),
        ("T_F=+1d;T_S=+2d;t_D=1h", "not before the deadline"),
        ("T_F=+1d;t_D=t_max;t_max=2*t_D", "t_D is defined by way of itself"),
        ("T_F=+1d;;dedline=+2d", "line 3: `dedline` is not one of the terms earliest, deadline"),
        ("T_F=+1d;deadline=+2d", "line 2: T_F is given twice"),
        ("T_F=+1d;t_D=1h;cpus=0..4", "line 3: `0..4` is not valid as N_CPU"),
        ("T_F=+1d;t_D=1h;cpus=1..4000000000", "at most 1024 choices"),
        ("T_F", "write `name = value`"),
    ] {
        let said = read(&text.replace(';', "\n")).unwrap_err();
        assert!(said.contains(cause), "{text}: {said}");
    }
    assert!(Terms::new(now(), Some(long("2h")), Some(long("1h"))).is_err());
    assert!(read(&"#".repeat(70_000)).unwrap_err().contains("more than 65536 bytes"));
}

#[test]
fn a_file_reads_alike_however_it_was_typed_and_saved() {
    let clean = terms("T_F = 2026-12-25 17:00; N_CPU = 2, 4..6; t_D = 2h; t_max = 1.5 * t_D");
    let typed = "# mine\r\nDeadline: \"fri 17:00\"\r\n\r\n  cpus = {6, 2, 4, 5}  # any\r\
                 estimate\t=\t2h\r\nMAX_TIME = 1.5  *  t_D\r\n\u{1a}";
    assert_eq!(read(typed).as_ref(), Ok(&clean));
    let written = "T_F = 2026-12-25T17:00:00Z\nN_CPU = 2, 4..6\nt_D = 2h\nt_max = 1.5 * t_D\n";
    assert_eq!(clean.to_string(), written);
    assert_eq!(written.parse(), Ok(clean));
    assert_eq!("2-4".parse::<Cpus>().unwrap().choices(), [2, 3, 4]);
}
