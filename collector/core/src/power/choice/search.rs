//! Looks for a better choice than the quick one, a node at a time and the largest first.
//!
//! A partial choice is dropped when another does as much with no more watts, or when it could not
//! beat the best so far even if the other nodes could take parts of steps. That is exact for as long
//! as all the rest can be kept. Beyond that, the most promising are kept.

use super::greedy::{Ladder, Problem, Rise};

/// How many partial choices are weighed in one call of [`super::choose`]: some tens of milliseconds.
pub(super) const EFFORT: usize = 400_000;
/// The most nodes whose steps are searched. The others take the steepest rises that fit.
const MAX_NODES: usize = 256;

#[derive(Debug, Clone, Copy)]
pub(super) struct Reach {
    /// By how much the bound exceeds the work that would be enough.
    pub gap: f64,
    /// A gain of less work is not looked for.
    pub slack: f64,
    pub effort: usize,
}

struct Partial {
    rooms: Vec<f64>,
    work: f64,
    bound: f64,
    picks: Vec<u16>,
}

/// Replaces `picks` if it finds better.
pub(super) fn improve(problem: &Problem, prices: &[f64], picks: &mut Vec<usize>, reach: Reach) {
    // A node whose second best step at these prices loses more than the gap must take its best.
    let (mut trial, mut open) = (picks.clone(), Vec::new());
    for (node, ladder) in problem.ladders.iter().enumerate() {
        let price = ladder.price(prices);
        let profits = ladder.rungs.iter().map(|rung| rung.work - price * rung.watts);
        let mut profits: Vec<(usize, f64)> = profits.enumerate().collect();
        profits.sort_by(|a, b| b.1.total_cmp(&a.1));
        match profits[0].1 - profits[1].1 {
            loss if loss < reach.gap => open.push((node, loss)),
            _ => trial[node] = profits[0].0,
        }
    }
    open.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut open: Vec<usize> = open.into_iter().map(|(node, _)| node).collect();
    let size = |&node: &usize| problem.ladders[node].top().work;
    let searched = open.len().min(MAX_NODES);
    open[..searched].sort_by(|a, b| size(b).total_cmp(&size(a)));
    open.iter().for_each(|&node| trial[node] = 0);
    let mut rooms = problem.rooms.clone();
    for (ladder, &rung) in problem.ladders.iter().zip(&trial) {
        ladder.spend(ladder.rungs[rung].watts, &mut rooms);
    }
    if problem.ladders.iter().any(|ladder| ladder.room(&rooms) < 0.0) {
        return;
    }
    let ladders: Vec<Ladder> = open.iter().map(|&node| problem.ladders[node].clone()).collect();
    let to_beat = problem.work(picks) - problem.work(&trial);
    if let Some(found) = search(&Problem::new(ladders, rooms), prices, to_beat, reach) {
        open.into_iter().zip(found).for_each(|(node, rung)| trial[node] = rung);
        *picks = trial;
    }
}

fn search(problem: &Problem, prices: &[f64], mut to_beat: f64, reach: Reach) -> Option<Vec<usize>> {
    // Each node costs a pass over all the rises, about ten of which weigh as one partial choice.
    let depth = (10 * reach.effort / problem.rises.len().max(1)).clamp(1, MAX_NODES);
    let searched = &problem.ladders[..problem.ladders.len().min(depth)];
    let rungs: usize = searched.iter().map(|ladder| ladder.rungs.len()).sum();
    let width = (reach.effort / (rungs * problem.rooms.len()).max(1)).max(1);
    let mut lists = problem.by_ceiling();
    lists.iter_mut().enumerate().for_each(|(at, rises)| problem.net(rises, at, prices));
    let root = Partial { rooms: problem.rooms.clone(), work: 0.0, bound: 0.0, picks: Vec::new() };
    let (mut partials, mut best) = (vec![root], None);
    for node in 0..=searched.len() {
        let Some(first) = partials.first() else { break };
        let mut picks = first.picks.iter().map(|&rung| rung.into()).collect();
        problem.complete(&problem.rises, &mut picks, first.rooms.clone());
        if problem.work(&picks) > to_beat {
            (to_beat, best) = (problem.work(&picks), Some(picks));
        }
        let Some(ladder) = searched.get(node) else { break };
        let is_last = node + 1 == problem.ladders.len();
        let rest = (!is_last).then(|| Rest::after(node, problem, &lists, prices));
        let (mut next, mut rooms) = (Vec::new(), Vec::new());
        for partial in &partials {
            let room = ladder.room(&partial.rooms);
            for (rung, pick) in ladder.rungs.iter().take_while(|it| it.watts <= room).zip(0..) {
                rooms.clone_from(&partial.rooms);
                ladder.spend(rung.watts, &mut rooms);
                let work = partial.work + rung.work;
                let bound = work + rest.as_ref().map_or(0.0, |rest| rest.bound(&rooms, prices));
                if bound > to_beat + reach.slack {
                    let picks = [&partial.picks[..], &[pick]].concat();
                    next.push(Partial { rooms: rooms.clone(), work, bound, picks });
                }
            }
        }
        next.sort_by(|a, b| {
            let rooms = b.rooms.iter().zip(&a.rooms).map(|(b, a)| b.total_cmp(a));
            rooms.rev().find(|order| order.is_ne()).unwrap_or(b.work.total_cmp(&a.work))
        });
        next.dedup_by(|it, kept| it.rooms[1..] == kept.rooms[1..] && it.work <= kept.work);
        next.sort_by(|a, b| b.bound.total_cmp(&a.bound));
        next.truncate(width);
        partials = next;
    }
    best
}

/// The most that the nodes not yet chosen for could add.
struct Rest {
    profit: f64,
    /// For each ceiling, the profit of the rises that are not under it, and for those that are, the
    /// watts and work before each and its slope.
    ceilings: Vec<(f64, Vec<[f64; 3]>)>,
}

impl Rest {
    fn after(node: usize, problem: &Problem, lists: &[Vec<Rise>], prices: &[f64]) -> Self {
        let is_left = |rise: &&Rise| rise.node > node;
        let profit =
            problem.rises.iter().filter(is_left).map(|it| problem.profit(it, prices)).sum();
        let ceiling = |(rises, price): (&Vec<Rise>, &f64)| {
            let (mut others, mut watts, mut work, mut line) = (profit, 0.0, 0.0, Vec::new());
            for rise in rises.iter().filter(is_left) {
                line.push([watts, work, rise.slope]);
                (watts, work) = (watts + rise.watts, work + rise.watts * rise.slope);
                others -= (rise.slope - price).max(0.0) * rise.watts;
            }
            line.push([watts, work, 0.0]);
            (others, line)
        };
        Self { profit, ceilings: lists.iter().zip(prices).map(ceiling).collect() }
    }

    /// The lowest of the bounds in which one ceiling is kept and the others are paid for.
    fn bound(&self, rooms: &[f64], prices: &[f64]) -> f64 {
        let paid: f64 = rooms.iter().zip(prices).map(|(room, price)| room * price).sum();
        let keeping = self.ceilings.iter().enumerate().map(|(at, (others, line))| {
            let room = rooms[at];
            let [watts, work, slope] = line[line.partition_point(|it| it[0] <= room).max(1) - 1];
            others + paid - room * prices[at] + work + (room - watts) * slope
        });
        keeping.fold(self.profit + paid, f64::min)
    }
}
