//! Keeps the pool's offline ads in step with the machines that are asleep.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{CLOSED_UNTIL, OFFLINE_SINCE, PoolError, Sleeper, is_ours, negotiator, now, status};
use crate::{Ad, Tool, ToolError, quote};

/// Each can take a startd's whole timeout. The others wait for the next call, or mend themselves.
const MAX_RESTORED: usize = 8;
/// Machines for one run of `condor_advertise`, which holds all its ads in memory.
const BATCH: usize = 200;
/// The pool's collector takes ads without answering, and may show them a moment later.
const PAUSES_MS: [u64; 5] = [0, 100, 400, 1500, 3000];
/// What the pool's collector tells one slot's ad from another's by.
const KEY: [&str; 3] = ["Name", "MyAddress", "StartdIpAddr"];

/// What was done, by machine.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Published {
    pub advertised: Vec<String>,
    pub withdrawn: Vec<String>,
    /// Awake, and given their real ads in place of offline ones.
    pub restored: Vec<String>,
    /// Listed as asleep, but their startds have reported since. Their ads were left alone.
    pub awake_after_all: Vec<String>,
}

/// The pool's ads for each machine.
type Shown = BTreeMap<String, Vec<Ad>>;

/// Advertises those of `asleep` whose ads are missing or were replaced, and takes back every other
/// offline ad of Roost's. Where the machine is `awake`, its real ads take their place.
/// The `hidden` are asleep and not on offer: their startds' last ads go too, or they would draw jobs.
pub fn publish(
    asleep: &[Sleeper],
    hidden: &[Sleeper],
    awake: &BTreeSet<String>,
) -> Result<Published, PoolError> {
    if !asleep.is_empty()
        && let Some(version) = negotiator::fragile_version()?
    {
        publish(&[], &[asleep, hidden].concat(), awake)?;
        return Err(PoolError::FragileNegotiator(version));
    }
    let shown = look(if asleep.is_empty() && hidden.is_empty() { OFFLINE_SINCE } else { "Name" })?;
    let Plan { advertise, refuted, left_over } = Plan::new(asleep, &shown);
    let name = |sleeper: &&Sleeper| sleeper.machine().to_owned();
    let mut done = Published {
        advertised: advertise.iter().map(name).collect(),
        awake_after_all: refuted.iter().map(name).collect(),
        ..Published::default()
    };

    let mark = format!("\n{OFFLINE_SINCE} = {}\n\n", now().seconds());
    for batch in advertise.chunks(BATCH) {
        let slots = batch.iter().flat_map(|sleeper| sleeper.slots());
        send("UPDATE_STARTD_AD", slots.flat_map(|slot| [slot, &mark]).collect())?;
    }

    let mut tries = 0..MAX_RESTORED;
    for machine in left_over {
        let ads = &shown[machine];
        if !awake.contains(machine) || !ads.iter().all(is_ours) {
            done.withdrawn.push(machine.to_owned());
        } else if tries.next().is_some() {
            match status::slots_at_source(machine, ads.iter()) {
                Some(real) if is_closed(&real) => {}
                Some(real) => {
                    send("UPDATE_STARTD_AD", real)?;
                    done.restored.push(machine.to_owned());
                }
                None => done.withdrawn.push(machine.to_owned()),
            }
        }
    }
    let hidden: BTreeMap<&str, &Sleeper> = hidden.iter().map(|it| (it.machine(), it)).collect();
    let is_stale = |machine: &str, ad: &Ad| {
        is_ours(ad) || hidden.get(machine).is_some_and(|sleeper| !sleeper.is_refuted_by(ad))
    };
    let lingers = |machine: &&str| {
        shown
            .get(*machine)
            .is_some_and(|ads| ads.iter().all(|ad| !is_ours(ad) && is_stale(machine, ad)))
    };
    done.withdrawn.extend(hidden.keys().copied().filter(lingers).map(str::to_owned));
    done.withdrawn.chunks(BATCH).try_for_each(|machines| withdraw(machines, is_stale))?;

    if let Some(sleeper) = advertise.first() {
        confirm(sleeper)?;
    }
    Ok(done)
}

struct Plan<'a> {
    advertise: Vec<&'a Sleeper>,
    refuted: Vec<&'a Sleeper>,
    /// Machines that are not asleep, but have an offline ad of Roost's.
    left_over: Vec<&'a str>,
}

impl<'a> Plan<'a> {
    fn new(asleep: &'a [Sleeper], shown: &'a Shown) -> Self {
        let ads = |sleeper: &Sleeper| shown.get(sleeper.machine()).into_iter().flatten();
        let (refuted, sleeping): (Vec<&Sleeper>, Vec<&Sleeper>) =
            asleep.iter().partition(|sleeper| ads(sleeper).any(|ad| sleeper.is_refuted_by(ad)));
        let names: BTreeSet<&str> = sleeping.iter().map(|sleeper| sleeper.machine()).collect();
        let left_over = (shown.iter())
            .filter(|(machine, ads)| !names.contains(machine.as_str()) && ads.iter().any(is_ours))
            .map(|(machine, _)| machine.as_str());
        let is_missing = |sleeper: &&Sleeper| {
            ads(sleeper).filter(|ad| is_ours(ad)).count() < sleeper.slots().count()
        };
        let advertise = sleeping.into_iter().filter(is_missing).collect();
        Self { advertise, refuted, left_over: left_over.collect() }
    }
}

/// The slots that have `attribute`.
fn look(attribute: &str) -> Result<Shown, PoolError> {
    look_where(&format!("{attribute} =!= undefined"))
}

fn look_where(constraint: &str) -> Result<Shown, PoolError> {
    let attributes =
        ["Machine", "Offline", "LastHeardFrom", "MyCurrentTime", CLOSED_UNTIL, OFFLINE_SINCE];
    let constraint = format!("DynamicSlot =!= true && {constraint}");
    let mut shown = Shown::new();
    for ad in status::ads(status::SLOTS, &constraint, attributes.into_iter().chain(KEY))? {
        shown.entry(ad.string("Machine").unwrap_or_default()).or_default().push(ad);
    }
    Ok(shown)
}

/// The startd is about to report that it has reopened, which this ad must not overwrite.
fn is_closed(slots: &str) -> bool {
    Ad::parse_all(slots).iter().any(|ad| ad.real(CLOSED_UNTIL) > ad.real("MyCurrentTime"))
}

/// By name and address, which alone take an ad out of a collector's persistent log. That would
/// remove a real ad that has just arrived too, so the pool is asked once more what it holds.
fn withdraw(machines: &[String], is_stale: impl Fn(&str, &Ad) -> bool) -> Result<(), PoolError> {
    let machines: Vec<String> = machines.iter().map(|machine| quote(machine)).collect();
    let mut queries = String::new();
    for (machine, ads) in look_where(&format!("member(Machine, {{{}}})", machines.join(", ")))? {
        for ad in ads.iter().filter(|ad| is_stale(&machine, ad)) {
            let line = |name: &&str| Some(format!("{name} = {}\n", ad.expression(name)?));
            let key: String = KEY.iter().filter_map(line).collect();
            queries += &format!("MyType = \"Query\"\nTargetType = \"Machine\"\n{key}\n");
        }
    }
    if queries.is_empty() { Ok(()) } else { send("INVALIDATE_STARTD_ADS", queries) }
}

fn send(command: &str, ads: String) -> Result<(), PoolError> {
    match Tool::new("condor_advertise").args(["-tcp", "-multiple", command]).stdin(ads).run() {
        Ok(_) => Ok(()),
        // The collector has just answered a query, so it is there.
        Err(ToolError::Failed { stderr, .. }) => Err(PoolError::NotAllowed { said: stderr }),
        Err(error) => Err(error.into()),
    }
}

/// A collector that denies an ad may say so only in its own log.
fn confirm(sleeper: &Sleeper) -> Result<(), PoolError> {
    let constraint = format!("Machine == {}", quote(sleeper.machine()));
    for pause in PAUSES_MS {
        std::thread::sleep(Duration::from_millis(pause));
        let shown = look_where(&constraint)?;
        if shown.values().flatten().any(|ad| is_ours(ad) || sleeper.is_refuted_by(ad)) {
            return Ok(());
        }
    }
    Err(PoolError::NotAllowed { said: format!("the ad of {} did not appear", sleeper.machine()) })
}

#[cfg(test)]
mod tests {
    use super::super::sleeper::tests::{CAPTURED, sleeper};
    use super::*;

    const OURS: &str = "Offline = true\nRoostOfflineSince = 1";

    fn live(after: i64, closed_for: i64) -> String {
        let sent = CAPTURED + after;
        let until = sent + closed_for;
        format!("LastHeardFrom = {sent}\nMyCurrentTime = {sent}\nRoostClosedUntil = {until}")
    }

    #[test]
    fn ads_are_mended_but_never_over_a_machine_that_has_reopened() {
        let pool: [(&str, &[&str]); 8] = [
            ("whole", &[OURS, OURS]),
            ("half", &[OURS]),
            ("old", &[&live(-200, 0), &live(-200, 0)]),
            ("last-gasp", &[&live(3, 100), &live(3, 100)]),
            ("woken", &[&live(900, 0), &live(900, 0)]),
            ("new-address", &[OURS, OURS, &live(900, 0)]),
            ("failed", &[OURS]),
            ("hibernating", &["Offline = true"]),
        ];
        let parse = |ads: &[&str]| ads.iter().map(|ad| Ad::parse(ad)).collect();
        let shown: Shown = pool.iter().map(|(name, ads)| ((*name).into(), parse(ads))).collect();
        let asleep =
            ["whole", "half", "old", "last-gasp", "gone", "woken", "new-address"].map(sleeper);
        let plan = Plan::new(&asleep, &shown);
        let names =
            |all: &[&Sleeper]| all.iter().map(|s| s.machine()).collect::<Vec<_>>().join(" ");
        assert_eq!(names(&plan.advertise), "half old last-gasp gone");
        assert_eq!(names(&plan.refuted), "woken new-address");
        assert_eq!(plan.left_over, ["failed", "new-address"]);
    }
}
