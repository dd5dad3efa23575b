//! A day's items, packed. They are kept with its roll-up, which knows neither jobs nor nodes.
//!
//! Each item is in two pieces. The brief one is enough to filter and to rank, so a page of jobs
//! reads half of the bytes and unpacks little.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use lz4_flex::block::{DecompressError, compress_prepend_size, decompress_size_prepended};
use postcard::take_from_bytes;
use roost_model::{FacilityEnergy, Period, Quality, Timestamp};
use roost_terms::{Amount, Cash, Co2e};
use serde::{Deserialize, Serialize};

use super::item::{Facts, Head, Item};
use super::rollup::Part;
use super::{AttemptAccount, Total};

/// About a megabyte.
const SEGMENT_ITEMS: usize = 4096;

/// Packed items that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("a roll-up's items cannot be read")]
pub struct UnreadableItems;

impl From<postcard::Error> for UnreadableItems {
    fn from(_: postcard::Error) -> Self {
        Self
    }
}

impl From<DecompressError> for UnreadableItems {
    fn from(_: DecompressError) -> Self {
        Self
    }
}

/// The sums of a [`Total`] that jobs are ranked by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub attempts: u64,
    pub seconds: Duration,
    pub quality: Option<Quality>,
    #[serde(with = "roost_model::picojoules")]
    pub facility: FacilityEnergy,
    /// These two are packed apart, and are read only if they are asked for.
    #[serde(skip)]
    pub cost: Option<Amount<Cash>>,
    #[serde(skip)]
    pub carbon: Option<Amount<Co2e>>,
    #[serde(with = "roost_model::picojoules")]
    pub wasted: FacilityEnergy,
    /// Whether it threw work away, and whether the energy of that is known.
    pub has_waste: bool,
    pub is_waste_known: bool,
}

impl Figures {
    /// Leaves zeros in their places, which take little room.
    pub fn take_from(total: &mut Total) -> Self {
        Self {
            attempts: total.attempts,
            seconds: take(&mut total.audit.seconds),
            quality: total.audit.quality,
            facility: take(&mut total.audit.facility),
            cost: total.audit.cost.amount.take(),
            carbon: total.audit.carbon.amount.take(),
            wasted: take(&mut total.wasted.facility),
            has_waste: total.has_thrown_away(),
            is_waste_known: total.wasted.quality.is_some(),
        }
    }

    fn put_back(&self, total: &mut Total) {
        (total.attempts, total.audit.seconds) = (self.attempts, self.seconds);
        (total.audit.facility, total.wasted.facility) = (self.facility, self.wasted);
        (total.audit.cost.amount, total.audit.carbon.amount) = (self.cost, self.carbon);
    }
}

/// Texts are given by their places among the segment's. Its cost and carbon follow it, after a byte
/// for their length.
#[derive(Serialize, Deserialize)]
struct Brief {
    head: Head<u32>,
    figures: Figures,
    earlier: Option<Timestamp>,
    rest_bytes: usize,
}

#[derive(Serialize, Deserialize)]
struct Rest {
    total: Total,
    earlier_waste: Option<Timestamp>,
    /// The attempt's extent, in microseconds from its start.
    extent: [i64; 2],
    facts: Option<Facts<u32>>,
}

/// Some of a day's items, in any order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub count: usize,
    /// Its texts, and then each item's brief piece.
    pub briefs: Vec<u8>,
    /// Each item's other piece. They are compressed together.
    pub rests: Vec<u8>,
}

/// Packs the items that [`super::Rollup::add_itemised`] gives it.
#[derive(Debug, Default)]
pub struct Items {
    full: Vec<Segment>,
    /// Its texts have yet to be put in, and its rests to be compressed.
    open: Segment,
    texts: HashMap<String, u32>,
}

fn pack(value: &impl Serialize, bytes: &mut Vec<u8>) {
    *bytes = postcard::to_extend(value, take(bytes)).expect("items are plain data");
}

impl Items {
    /// Goes on from a segment that has room, and gives it again with the new items.
    pub fn after(segment: Segment) -> Result<Self, UnreadableItems> {
        let (texts, briefs) = take_from_bytes::<Vec<String>>(&segment.briefs)?;
        let (texts, briefs) = (texts.into_iter().zip(0..).collect(), briefs.to_vec());
        let open = Segment { briefs, rests: decompress_size_prepended(&segment.rests)?, ..segment };
        Ok(Self { full: Vec::new(), open, texts })
    }

    /// A metered attempt's facts are left out, since its number may yet change.
    pub(super) fn add(&mut self, account: &AttemptAccount, day: Period, mut part: Part) {
        let mut place = |text: &str| match self.texts.get(text) {
            Some(&place) => place,
            None => {
                let place = self.texts.len() as u32;
                self.texts.insert(text.to_owned(), place);
                place
            }
        };
        let mut head = Head::of(account);
        if let Some(logged) = account.logged() {
            head.node = logged.machine.as_deref().unwrap_or_default();
        }
        let (Period { since, until }, figures) =
            (account.extent(), Figures::take_from(&mut part.total));
        let rest = Rest {
            total: part.total,
            earlier_waste: part.earlier_waste,
            extent: [since, until].map(|edge| edge.micros() - head.start.micros()),
            facts: account.logged().map(|_| Facts::of(account, day).map(&mut place)),
        };
        let (head, before) = (head.map(|text| place(text)), self.open.rests.len());
        pack(&rest, &mut self.open.rests);
        let rest_bytes = self.open.rests.len() - before;
        pack(&Brief { head, figures, earlier: part.earlier, rest_bytes }, &mut self.open.briefs);
        let length_at = self.open.briefs.len();
        pack(&(0_u8, figures.cost, figures.carbon), &mut self.open.briefs);
        self.open.briefs[length_at] = (self.open.briefs.len() - length_at - 1) as u8;
        self.open.count += 1;
        if self.open.count >= SEGMENT_ITEMS {
            self.close();
        }
    }

    fn close(&mut self) {
        let (mut texts, mut briefs) = (vec![String::new(); self.texts.len()], Vec::new());
        self.texts.drain().for_each(|(text, place)| texts[place as usize] = text);
        pack(&texts, &mut briefs);
        briefs.extend_from_slice(&self.open.briefs);
        let Segment { count, rests, .. } = take(&mut self.open);
        self.full.push(Segment { count, briefs, rests: compress_prepend_size(&rests) });
    }

    /// All that it was given.
    pub fn into_segments(mut self) -> Vec<Segment> {
        if self.open.count > 0 {
            self.close();
        }
        self.full
    }
}

/// Reads a day's segments for a report of `window`, which holds that day.
#[derive(Debug, Clone, Copy)]
pub struct Unpacking<'a> {
    pub window: Period,
    /// The start of the day on which the window starts.
    pub first_day: Timestamp,
    pub day: Period,
    pub reads_amounts: bool,
    /// An imported item has its machine's name as recorded. These are the nodes that are meant by
    /// such names, where they differ.
    pub nodes: &'a HashMap<String, Arc<str>>,
}

impl Unpacking<'_> {
    /// An attempt of several days is counted in the first that the window has.
    fn is_counted(&self, earlier: Option<Timestamp>) -> bool {
        earlier < Some(self.first_day)
    }

    fn each(
        &self,
        briefs: &[u8],
        mut visit: impl FnMut(&[&str], &Head<&str>, &Brief) -> Result<(), UnreadableItems>,
    ) -> Result<(), UnreadableItems> {
        let (texts, mut briefs) = take_from_bytes::<Vec<&str>>(briefs)?;
        while !briefs.is_empty() {
            let ((mut brief, amounts), later) = take_from_bytes::<(Brief, &[u8])>(briefs)?;
            if self.reads_amounts {
                (brief.figures.cost, brief.figures.carbon) = postcard::from_bytes(amounts)?;
            }
            let mut is_sound = true;
            briefs = later;
            let mut head = brief.head.map(|&place| {
                texts.get(place as usize).copied().unwrap_or_else(|| {
                    is_sound = false;
                    ""
                })
            });
            if !is_sound {
                return Err(UnreadableItems);
            }
            head.node = self.nodes.get(head.node).map_or(head.node, |node| &**node);
            if !self.is_counted(brief.earlier) {
                brief.figures.attempts = 0;
            }
            visit(&texts, &head, &brief)?;
        }
        Ok(())
    }

    /// Visits the brief piece of each item.
    pub fn each_brief(
        &self,
        briefs: &[u8],
        mut visit: impl FnMut(&Head<&str>, &Figures),
    ) -> Result<(), UnreadableItems> {
        self.each(briefs, |_, head, brief| {
            visit(head, &brief.figures);
            Ok(())
        })
    }

    /// Visits each item that is wanted, and passes quickly over the others.
    pub fn each_item(
        &self,
        (briefs, rests): (&[u8], &[u8]),
        is_wanted: impl Fn(&Head<&str>) -> bool,
        mut visit: impl FnMut(Item),
    ) -> Result<(), UnreadableItems> {
        let (mut shared, rests) =
            (Vec::<Option<Arc<str>>>::new(), decompress_size_prepended(rests)?);
        let mut rests = &rests[..];
        self.each(briefs, |texts, head, brief| {
            let rest = rests.split_off(..brief.rest_bytes).ok_or(UnreadableItems)?;
            if !is_wanted(head) {
                return Ok(());
            }
            let Rest { mut total, earlier_waste, extent, facts } = postcard::from_bytes(rest)?;
            brief.figures.put_back(&mut total);
            total.failed_attempts *= u64::from(self.is_counted(brief.earlier));
            total.wasteful *= u64::from(self.is_counted(earlier_waste));
            let places = facts.iter().flat_map(|facts| facts.note.into_iter().chain([facts.slot]));
            if places.max().is_some_and(|place| place as usize >= texts.len()) {
                return Err(UnreadableItems);
            }
            shared.resize(texts.len(), None);
            let mut text = |place: u32| {
                shared[place as usize].get_or_insert_with(|| texts[place as usize].into()).clone()
            };
            let mut own = brief.head.map(|&place| text(place));
            if *own.node != *head.node {
                own.node = head.node.into();
            }
            let [since, until] = extent
                .map(|micros| Timestamp::from_micros(head.start.micros().saturating_add(micros)));
            visit(Item {
                head: own,
                window: self.window,
                since: self.day.since,
                is_clipped: self.window.hull(Period::new(since, until)) != self.window,
                total,
                facts: facts.map(|facts| facts.map(text)),
            });
            Ok(())
        })
    }
}

impl Segment {
    /// The hashes of two sets of segments have the same wrapping sum if they hold the same items.
    pub fn hash_items(&self, day: Period) -> Result<u64, UnreadableItems> {
        let (nodes, mut sum) = (&HashMap::new(), 0_u64);
        let unpacking =
            Unpacking { window: day, first_day: Timestamp::MIN, day, reads_amounts: true, nodes };
        let add = |item| {
            let (mut bytes, mut hasher) = (Vec::new(), DefaultHasher::new());
            pack(&item, &mut bytes);
            bytes.hash(&mut hasher);
            sum = sum.wrapping_add(hasher.finish());
        };
        unpacking.each_item((&self.briefs, &self.rests), |_| true, add)?;
        Ok(sum)
    }
}
