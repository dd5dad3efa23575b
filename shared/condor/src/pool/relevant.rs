//! Finds the attributes that can decide a match, so that only those are fetched and compared.

use std::collections::BTreeSet;

use crate::Ad;

/// In lower case.
pub type Names = BTreeSet<String>;

/// The names travel in one argument, and the kernel allows 128 kB.
const MAX_NAMES_BYTES: usize = 64 << 10;

/// Every name that `Requirements` leads to, in any of the ads.
///
/// It follows words, not syntax, so it finds too many and never too few. Slots go first, since a
/// job's owner can write a `Requirements` that uses up the limit.
pub fn names(slots: &[&Ad], jobs: &[&Ad]) -> Names {
    let mut names = Names::from(["requirements".to_owned()]);
    let mut room = MAX_NAMES_BYTES;
    for ads in [slots.to_vec(), [slots, jobs].concat()] {
        let mut unread: Vec<String> = names.iter().cloned().collect();
        while let Some(name) = unread.pop() {
            let expressions: BTreeSet<&str> =
                ads.iter().filter_map(|ad| ad.expression(&name)).collect();
            for word in expressions.into_iter().flat_map(words) {
                if word.len() < room && !names.contains(&word) {
                    room -= word.len() + 1;
                    names.insert(word.clone());
                    unread.push(word);
                }
            }
        }
    }
    names
}

/// An ad's lines for `names`.
pub fn excerpt(ad: &Ad, names: &Names) -> String {
    let line = |name: &String| Some(format!("{name} = {}\n", ad.expression(name)?));
    names.iter().filter_map(line).collect()
}

fn words(expression: &str) -> Vec<String> {
    let lower = expression.to_ascii_lowercase();
    // Text in quotes names nothing, unless it is evaluated or an escaped quote hides its end.
    let step = if lower.contains("eval") || lower.contains("\\\"") { 1 } else { 2 };
    (lower.split('"').step_by(step))
        .flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_followed_from_one_ad_into_the_other() {
        let slot = Ad::parse(
            "Requirements = START\nStart = TARGET.Project == \"Name\"\nName = \"w1\"\nHasX = Y\nY = 1",
        );
        let job = Ad::parse("Requirements = eval(\"HasX\")\nProject = Team\nTeam = \"a\"\nCmd = 1");
        let names = names(&[&slot], &[&job]);
        assert_eq!(
            excerpt(&slot, &names),
            "hasx = Y\nrequirements = START\nstart = TARGET.Project == \"Name\"\ny = 1\n"
        );
        assert_eq!(
            excerpt(&job, &names),
            "project = Team\nrequirements = eval(\"HasX\")\nteam = \"a\"\n"
        );
    }

    #[test]
    fn an_enormous_requirement_does_not_crowd_out_the_slots_own() {
        let slot = Ad::parse("Requirements = Start\nStart = KeyboardIdle > 900");
        let terms: Vec<String> = (0..20_000).map(|n| format!("Attribute{n}")).collect();
        let job = Ad::parse(&format!("Requirements = {}", terms.join(" || ")));
        let names = names(&[&slot], &[&job]);
        assert!(names.contains("keyboardidle"));
        assert!(names.iter().map(|name| name.len() + 1).sum::<usize>() < 70_000);
    }
}
