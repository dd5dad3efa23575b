//! Chooses one step for each node, so as to keep the most work under some ceilings.
//!
//! This is a multiple-choice knapsack. Taking the rises that give most work for a watt first is
//! nearly right for a large pool, and puts a price on a watt under each ceiling. Any prices give a
//! bound on the best choice. Where the first answer is not close to that bound, [`search`] tries
//! the other steps of the nodes that could still matter.

mod greedy;
mod search;

pub use greedy::Step;
use greedy::{Ladder, Problem};

/// An answer that is proved to be within this share of the best is kept.
const TOLERANCE: f64 = 0.004;
/// So few steps in all are searched for the very best.
const EXACT_STEPS: usize = 80;
/// How often the prices are adjusted where ceilings overlap without one holding the other.
const REPRICINGS: usize = 8;

/// One node's steps, and the ceilings that its draw counts against.
#[derive(Debug, Clone, PartialEq)]
pub struct Menu<'a> {
    /// At least one, in any order. Of equals, the first is chosen.
    pub steps: Vec<Step>,
    /// Places in the list of ceilings.
    pub under: &'a [usize],
}

/// The place of each node's step. Nodes under a ceiling that cannot be met draw their least.
pub fn choose(menus: &[Menu<'_>], ceilings: &[f64]) -> Vec<usize> {
    let ladders: Vec<Ladder> = menus.iter().map(|menu| Ladder::new(&menu.steps)).collect();
    let (mut rooms, mut wanted) = (ceilings.to_vec(), vec![0.0; ceilings.len()]);
    for (menu, ladder) in menus.iter().zip(&ladders) {
        for &at in menu.under {
            rooms[at] -= menu.steps[ladder.rungs[0].step].watts;
            wanted[at] += ladder.top().watts;
        }
    }
    rooms.iter_mut().for_each(|room| *room = room.max(0.0));
    let binds = |at: &&usize| wanted[**at] > rooms[**at];
    let mut chosen: Vec<usize> = ladders.iter().map(|ladder| ladder.top().step).collect();

    // Ceilings that share no node are separate problems, each known by one of its ceilings.
    let mut part_of: Vec<usize> = (0..rooms.len()).collect();
    for menu in menus {
        let mut under = menu.under.iter().filter(binds);
        let Some(&first) = under.next() else { continue };
        for &other in under {
            let (kept, gone) = (part_of[first], part_of[other]);
            if kept != gone {
                part_of.iter_mut().filter(|part| **part == gone).for_each(|part| *part = kept);
            }
        }
    }
    let mut parts = vec![(Vec::new(), Vec::new(), Vec::new()); rooms.len()];
    let mut places = Vec::new();
    for (&part, &room) in part_of.iter().zip(&rooms) {
        places.push(parts[part].2.len());
        parts[part].2.push(room);
    }
    for (node, (menu, mut ladder)) in menus.iter().zip(ladders).enumerate() {
        if let Some(&first) = menu.under.iter().find(binds).filter(|_| ladder.rungs.len() > 1) {
            ladder.under = menu.under.iter().filter(binds).map(|&at| places[at]).collect();
            parts[part_of[first]].0.push(node);
            parts[part_of[first]].1.push(ladder);
        }
    }
    parts.retain(|(nodes, ..)| !nodes.is_empty());
    let effort = search::EFFORT / parts.len().max(1);
    for (nodes, ladders, rooms) in parts {
        let problem = Problem::new(ladders, rooms);
        for (at, rung) in solve(&problem, effort).into_iter().enumerate() {
            chosen[nodes[at]] = problem.ladders[at].rungs[rung].step;
        }
    }
    chosen
}

fn solve(problem: &Problem, effort: usize) -> Vec<usize> {
    let steps: usize = problem.ladders.iter().map(|ladder| ladder.rungs.len()).sum();
    let margin = if steps <= EXACT_STEPS { 1e-12 } else { TOLERANCE };
    let enough = |picks: &[usize]| problem.work(picks) * (1.0 + margin);
    let (mut picks, mut prices) = problem.first_answer();
    for _ in 0..if problem.rooms.len() > 1 { REPRICINGS } else { 0 } {
        if problem.bound(&prices) <= enough(&picks) {
            break;
        }
        problem.reprice(&mut prices);
        let other = problem.answer_at(&prices);
        if problem.work(&other) > problem.work(&picks) {
            picks = other;
        }
    }
    let gap = problem.bound(&prices) - enough(&picks);
    if gap > 0.0 {
        let slack = problem.work(&picks) * margin;
        search::improve(problem, &prices, &mut picks, search::Reach { gap, slack, effort });
    }
    picks
}
