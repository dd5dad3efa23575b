//! The quick answer, and the prices of a watt that bound the best one.

/// Sums of watts that differ by less are equal but for rounding.
pub(super) const ROUNDING: f64 = 1e-7;

/// What a step adds to the node's least draw, and to the work that it does there.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rung {
    pub watts: f64,
    pub work: f64,
    pub step: usize,
}

/// A node's steps that no other beats, rising in watts and in work.
#[derive(Debug, Clone)]
pub(super) struct Ladder {
    pub rungs: Vec<Rung>,
    pub under: Vec<usize>,
}

impl Ladder {
    pub fn new(steps: &[Step]) -> Self {
        let rung = |(step, &Step { watts, work })| Rung { watts, work, step };
        let mut rungs: Vec<Rung> = steps.iter().enumerate().map(rung).collect();
        rungs.sort_by(|a, b| a.watts.total_cmp(&b.watts).then(b.work.total_cmp(&a.work)));
        rungs.dedup_by(|next, kept| next.work <= kept.work);
        let least = rungs[0];
        for rung in &mut rungs {
            (rung.watts, rung.work) = (rung.watts - least.watts, rung.work - least.work);
        }
        Self { rungs, under: Vec::new() }
    }

    pub fn top(&self) -> Rung {
        self.rungs[self.rungs.len() - 1]
    }

    /// What a watt costs this node.
    pub fn price(&self, prices: &[f64]) -> f64 {
        self.under.iter().map(|&at| prices[at]).sum()
    }

    /// The watts that it could add under all its ceilings.
    pub fn room(&self, rooms: &[f64]) -> f64 {
        self.under.iter().map(|&at| rooms[at]).fold(f64::INFINITY, f64::min) + ROUNDING
    }

    pub fn spend(&self, watts: f64, rooms: &mut [f64]) {
        self.under.iter().for_each(|&at| rooms[at] -= watts);
    }
}

/// A move along the upper edge of a ladder's convex hull, which steps over plateaus and dents.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rise {
    pub node: usize,
    from: usize,
    to: usize,
    pub watts: f64,
    /// The work for each of its watts.
    pub slope: f64,
}

pub(super) struct Problem {
    pub ladders: Vec<Ladder>,
    /// What each ceiling leaves once every node has its least.
    pub rooms: Vec<f64>,
    /// The steepest first, so each node's are in order.
    pub rises: Vec<Rise>,
}

impl Problem {
    pub fn new(ladders: Vec<Ladder>, rooms: Vec<f64>) -> Self {
        let mut rises: Vec<Rise> = Vec::new();
        for (node, Ladder { rungs, .. }) in ladders.iter().enumerate() {
            let rise = |from: usize, to: usize| {
                let watts = rungs[to].watts - rungs[from].watts;
                Rise { node, from, to, watts, slope: (rungs[to].work - rungs[from].work) / watts }
            };
            for to in 1..rungs.len() {
                let mut next = rise(to - 1, to);
                while let Some(dent) = rises.pop_if(|it| it.node == node && it.slope < next.slope) {
                    next = rise(dent.from, to);
                }
                rises.push(next);
            }
        }
        rises.sort_by(|a, b| b.slope.total_cmp(&a.slope));
        Self { ladders, rooms, rises }
    }

    pub fn work(&self, picks: &[usize]) -> f64 {
        self.ladders.iter().zip(picks).map(|(ladder, &rung)| ladder.rungs[rung].work).sum()
    }

    /// No choice that fits does more work than this, whatever the prices.
    pub fn bound(&self, prices: &[f64]) -> f64 {
        let rooms = self.rooms.iter().zip(prices).map(|(room, price)| room * price);
        self.rises.iter().map(|rise| self.profit(rise, prices)).chain(rooms).sum()
    }

    /// The work that a rise gives beyond the price of its watts, if any.
    pub fn profit(&self, rise: &Rise, prices: &[f64]) -> f64 {
        (rise.slope - self.ladders[rise.node].price(prices)).max(0.0) * rise.watts
    }

    /// The steepest rises that fit, and the prices at which each ceiling filled up.
    pub fn first_answer(&self) -> (Vec<usize>, Vec<f64>) {
        let mut picks = Vec::new();
        let filled = self.complete(&self.rises, &mut picks, self.rooms.clone());
        let mut prices = vec![0.0; self.rooms.len()];
        for (at, rise) in filled.into_iter().rev() {
            prices[at] = (rise.slope - self.ladders[rise.node].price(&prices)).max(0.0);
        }
        (picks, prices)
    }

    /// The same, taking first the rises that give most work for their price.
    pub fn answer_at(&self, prices: &[f64]) -> Vec<usize> {
        let (mut rises, mut picks) = (self.rises.clone(), Vec::new());
        let cost = |rise: &Rise| self.ladders[rise.node].price(prices) / rise.slope;
        rises.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        self.complete(&rises, &mut picks, self.rooms.clone());
        picks
    }

    /// Chooses for the nodes after those in `picks`. Gives the ceilings in the order in which they
    /// filled up, each with the first rise that it had no room for.
    pub fn complete(
        &self,
        rises: &[Rise],
        picks: &mut Vec<usize>,
        mut rooms: Vec<f64>,
    ) -> Vec<(usize, Rise)> {
        let (first, mut filled, mut is_full) = (picks.len(), Vec::new(), vec![false; rooms.len()]);
        picks.resize(self.ladders.len(), 0);
        for rise in rises.iter().filter(|rise| rise.node >= first) {
            let ladder = &self.ladders[rise.node];
            if picks[rise.node] != rise.from {
                continue;
            }
            if rise.watts <= ladder.room(&rooms) {
                picks[rise.node] = rise.to;
                ladder.spend(rise.watts, &mut rooms);
            } else if !ladder.under.iter().any(|&at| is_full[at]) {
                let tightest = ladder.under.iter().min_by(|&&a, &&b| rooms[a].total_cmp(&rooms[b]));
                filled.extend(tightest.map(|&at| (at, *rise)));
                tightest.into_iter().for_each(|&at| is_full[at] = true);
            }
        }
        // What is left may still reach a step that lies in a dent.
        for (ladder, pick) in self.ladders.iter().zip(picks).skip(first) {
            let had = ladder.rungs[*pick].watts;
            let most = had + ladder.room(&rooms).max(0.0);
            *pick = ladder.rungs.partition_point(|rung| rung.watts <= most) - 1;
            ladder.spend(ladder.rungs[*pick].watts - had, &mut rooms);
        }
        filled
    }

    /// The rises under each ceiling.
    pub fn by_ceiling(&self) -> Vec<Vec<Rise>> {
        let mut lists = vec![Vec::new(); self.rooms.len()];
        for rise in &self.rises {
            self.ladders[rise.node].under.iter().for_each(|&at| lists[at].push(*rise));
        }
        lists
    }

    /// Takes from the slopes of one ceiling's `rises` what the other ceilings charge, and keeps
    /// those that still pay, the steepest first.
    pub fn net(&self, rises: &mut Vec<Rise>, ceiling: usize, prices: &[f64]) {
        for rise in rises.iter_mut() {
            rise.slope -= self.ladders[rise.node].price(prices) - prices[ceiling];
        }
        rises.retain(|rise| rise.slope > 0.0);
        rises.sort_by(|a, b| b.slope.total_cmp(&a.slope));
    }

    /// Sets each price in turn to the one that gives the lowest bound.
    pub fn reprice(&self, prices: &mut [f64]) {
        for (at, mut rises) in self.by_ceiling().into_iter().enumerate() {
            self.net(&mut rises, at, prices);
            let mut room = self.rooms[at];
            let last = rises.iter().find(|rise| {
                room -= rise.watts;
                room < 0.0
            });
            prices[at] = last.map_or(0.0, |rise| rise.slope);
        }
    }
}

/// One thing that a node could do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    pub watts: f64,
    /// On a scale that all the nodes share.
    pub work: f64,
}
