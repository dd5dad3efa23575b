//! Finds the first item in a row that fits a need, without looking at each.

/// What is known of a stretch of items: enough to tell that none of them can fit.
pub trait Bound: Copy + PartialEq {
    /// The bound of both stretches together.
    fn with(self, other: Self) -> Self;
}

/// A row of places, each empty or holding an item, under a binary tree of their bounds.
#[derive(Debug, Clone)]
pub struct FirstFit<T> {
    /// The root is at 1, and the children of n are at 2n and 2n + 1. Empty until it is used.
    tree: Vec<Option<T>>,
    leaves: usize,
}

impl<T: Bound> FirstFit<T> {
    /// A row of empty places, which takes no memory until one is set.
    pub fn new(places: usize) -> Self {
        Self { tree: Vec::new(), leaves: places.next_power_of_two() }
    }

    /// Fills a place, or empties it with `None`, in time logarithmic in the row's length.
    pub fn set(&mut self, place: usize, mut item: Option<T>) {
        self.tree.resize(2 * self.leaves, None);
        let mut at = self.leaves + place;
        while std::mem::replace(&mut self.tree[at], item) != item && at > 1 {
            item = match (item, self.tree[at ^ 1]) {
                (Some(one), Some(other)) => Some(one.with(other)),
                (one, other) => one.or(other),
            };
            at /= 2;
        }
    }

    /// The first place from `start` whose item `fits`. That must also hold for every bound over it.
    pub fn find(&self, start: usize, fits: impl Fn(T) -> bool) -> Option<usize> {
        let may_hold = |at: usize| self.tree[at].is_some_and(&fits);
        if self.tree.is_empty() || start >= self.leaves || !may_hold(1) {
            return None;
        }
        let mut at = self.leaves + start;
        loop {
            while may_hold(at) {
                if at >= self.leaves {
                    return Some(at - self.leaves);
                }
                at *= 2;
            }
            // On to the subtree that lies just to the right of this one.
            at >>= at.trailing_ones();
            if at == 0 {
                return None;
            }
            at += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Bound for (u8, u8) {
        fn with(self, other: Self) -> Self {
            (self.0.max(other.0), self.1.max(other.1))
        }
    }

    #[test]
    fn it_finds_what_a_scan_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        for places in 1..40 {
            let (mut tree, mut row) = (FirstFit::new(places), vec![None; places]);
            for _ in 0..200 {
                let (place, item) = (rng.usize(..places), (rng.u8(..9), rng.u8(..9)));
                row[place] = rng.bool().then_some(item);
                tree.set(place, row[place]);
                let (start, need) = (rng.usize(..=places), (rng.u8(..9), rng.u8(..9)));
                let fits = |item: (u8, u8)| item.0 >= need.0 && item.1 >= need.1;
                let scanned = (start..places).find(|&at| row[at].is_some_and(fits));
                assert_eq!(tree.find(start, fits), scanned);
            }
        }
    }
}
