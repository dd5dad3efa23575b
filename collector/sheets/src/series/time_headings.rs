//! What a heading says of the times below it.

use super::Stamps;
use crate::times::Hint;
use crate::units::{BRACKETS, key};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Word {
    Edge(Stamps),
    Hour,
    Time,
    Zone(&'static str),
    Filler,
}

/// A heading is a time's if it is made of these words alone, with or without spaces.
const WORDS: [(Word, &str); 9] = [
    (
        Word::Edge(Stamps::Start),
        "start starts starting from since begin beginning von ab beginn anfang début debut van \
         fra från desde inicio inizio",
    ),
    (
        Word::Edge(Stamps::End),
        "end ends ending to until bis ende fin tot til till hasta fine slut eind",
    ),
    (Word::Hour, "hour hours heure heures stunde hora ora uur"),
    (
        Word::Time,
        "date day datum tag jour fecha data dato month time zeit uhrzeit tijd tid timestamp \
         zeitstempel horodate period periode période zeitraum interval mtu minutes5 unix",
    ),
    (
        Word::Filler,
        "valid effective gültig delivery settlement trading local of per de et and seconds",
    ),
    (Word::Zone("UTC"), "utc gmt"),
    (Word::Zone("CET"), "cet cest"),
    (Word::Zone("EET"), "eet eest"),
    (Word::Zone("Europe/Copenhagen"), "dk"),
];
/// No heading of a time is longer, and prose is not worth taking apart.
const MAX_KEY_BYTES: usize = 48;

#[derive(Debug, Clone)]
pub(super) struct TimeHeading {
    pub edge: Option<Stamps>,
    /// A bare number below it is an hour, and not the number of some other period.
    pub counts_hours: bool,
    pub hint: Hint,
    /// What stands in brackets and is not understood. It may be a zone.
    pub doubt: Option<String>,
}

impl TimeHeading {
    pub fn parse(heading: &str) -> Option<Self> {
        let mut parts = heading.split(BRACKETS).map(str::trim);
        let (mut name, mut hint, mut doubt) = (parts.next()?, Hint::default(), None);
        // `Start UTC+1`.
        if let Some((before, last)) = name.rsplit_once([' ', '_'])
            && let Some(zone @ Hint { zone: Some(_), .. }) = Hint::parse(last)
        {
            (name, hint) = (before, zone);
        }
        let mut words = split(&key(name))?;
        if words.iter().all(|word| *word == Word::Filler) {
            return None;
        }
        for note in parts.filter(|note| !note.is_empty()) {
            match (Hint::parse(note), split(&key(note))) {
                (Some(more), _) => hint = hint.or(more),
                (None, Some(more)) => words.extend(more),
                (None, None) => doubt = Some(note.to_owned()),
            }
        }
        let zone = words.iter().find_map(|word| match word {
            Word::Zone(name) => Hint::parse(name),
            _ => None,
        });
        let edge =
            [Stamps::Start, Stamps::End].into_iter().find(|e| words.contains(&Word::Edge(*e)));
        let counts_hours = words.contains(&Word::Hour);
        Some(Self { edge, counts_hours, hint: hint.or(zone.unwrap_or_default()), doubt })
    }
}

fn split(key: &str) -> Option<Vec<Word>> {
    if key.is_empty() || key.len() > MAX_KEY_BYTES {
        return key.is_empty().then(Vec::new);
    }
    let mut known = WORDS.iter().flat_map(|&(word, all)| all.split(' ').map(move |it| (word, it)));
    known.find_map(|(word, text)| {
        let mut words = split(key.strip_prefix(text)?)?;
        words.push(word);
        Some(words)
    })
}
