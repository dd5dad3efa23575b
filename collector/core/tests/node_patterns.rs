//! Names, globs and ranges of nodes.

use roost_core::NodePattern;

fn pattern(text: &str) -> NodePattern {
    text.parse().unwrap()
}

fn matched(text: &str) -> String {
    let pool =
        "wn0 wn1 wn2 wn02 wn002 wn9 wn10 wn12 wn13 wn100 wna gpu0108 gpu0109 r1n07.lab r12n7";
    let matches = |name: &&str| pattern(text).matches(&name.parse().unwrap());
    pool.split(' ').filter(matches).collect::<Vec<_>>().join(" ")
}

fn names(text: &str) -> Result<String, String> {
    let names = pattern(text).names().map_err(|error| error.to_string())?;
    Ok(names.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
}

#[test]
fn a_range_matches_its_numbers_as_they_are_padded() {
    for (text, expected) in [
        ("wn[02,10-12]", "wn02 wn10 wn12"),
        ("wn[02, 10–12]", "wn02 wn10 wn12"),
        ("wn[1-10]", "wn1 wn2 wn9 wn10"),
        ("wn[01-100]", "wn02 wn10 wn12 wn13 wn100"),
        ("wn[001-100]", "wn002 wn100"),
        ("wn[1,2]", "wn1 wn2"),
        ("gpu[0101-0108],wn1, wn[a-c]", "wn1 wna gpu0108"),
        ("r[1-12]n[01-08]*", "r1n07.lab"),
        ("*[10-12]n?", "r12n7"),
    ] {
        assert_eq!(matched(text), expected, "{text}");
    }
}

#[test]
fn brackets_of_single_characters_stay_globs() {
    for text in ["wn[12]", "wn[1-4]", "glob:wn[1,2]", "wn[!3-9a0]"] {
        assert_eq!(matched(text), "wn1 wn2", "{text}");
    }
    assert_eq!(matched("wn[0-9a-f]"), "wn0 wn1 wn2 wn9 wna");
    assert_eq!(pattern("glob:wn[10-12]").range_read_as_glob(), Some("wn[10-12]"));
    assert_eq!(pattern("glob:wn[1-2]").range_read_as_glob(), None);
}

#[test]
fn a_malformed_range_is_refused_and_never_taken_for_a_glob() {
    for inside in ["12-10", "1-010", "10-", "1,,2", "a,b", "a01-a04", "01-04-08", "01:10", "1..10"]
    {
        let message = format!("wn[{inside}]").parse::<NodePattern>().unwrap_err().to_string();
        assert!(message.contains("is not valid as a range"), "{message}");
    }
    for text in ["", "wn1,", "wn[1,2", " wn1"] {
        assert!(text.parse::<NodePattern>().is_err(), "{text}");
    }
}

#[test]
fn a_pattern_without_stars_lists_its_names() {
    assert_eq!(names("wn[08-10,09],x").as_deref(), Ok("wn08 wn09 wn10 x"));
    assert_eq!(names("r[1-2]n[9-10].lab").as_deref(), Ok("r1n9.lab r1n10.lab r2n9.lab r2n10.lab"));
    assert!(names("wn*").unwrap_err().contains("use a group"));
    assert!(names("a[1-4000000000]").unwrap_err().contains("no more than 100000"));
    assert!(names("a[1-1000]b[1-1000]").unwrap_err().contains("no more than 100000"));
    let parts = pattern("wn[1,2], gpu*").parts();
    assert_eq!(parts, [pattern("wn[1,2]"), pattern("gpu*")]);
    assert_eq!([parts[0].has_wildcards(), parts[1].has_wildcards()], [false, true]);
}
