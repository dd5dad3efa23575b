//! The chooser of steps, beside searches that share no code with it.

use fastrand::Rng;
use roost_core::power::{Menu, Slowdown, Step, choose};
use roost_model::Watts;
use roost_model::power::{ClockPoint, Frequency};

const OFF: Step = Step { watts: 0.0, work: 0.0 };

/// The work that the chooser keeps, once its choice is seen to fit.
fn kept(menus: &[Menu<'_>], ceilings: &[f64]) -> f64 {
    let (mut draws, mut work) = (vec![0.0; ceilings.len()], 0.0);
    for (menu, pick) in menus.iter().zip(choose(menus, ceilings)) {
        menu.under.iter().for_each(|&at| draws[at] += menu.steps[pick].watts);
        work += menu.steps[pick].work;
    }
    assert!(draws.iter().zip(ceilings).all(|(draw, most)| *draw <= most + 1e-6), "{draws:?}");
    work
}

/// The most work within each whole number of `unit`s, by the textbook's table.
fn best_by_table(nodes: &[Vec<Step>], unit: f64, most: f64) -> Vec<f64> {
    let mut best = vec![0.0; (most / unit) as usize + 2];
    for steps in nodes {
        let mut next = vec![f64::MIN; best.len()];
        for step in steps {
            let units = (step.watts / unit).round() as usize;
            for (next, before) in next.iter_mut().skip(units).zip(&best) {
                *next = next.max(before + step.work);
            }
        }
        best = next;
    }
    best
}

fn best_by_trying_all(menus: &[Menu<'_>], rooms: &mut [f64]) -> f64 {
    let Some((menu, rest)) = menus.split_first() else { return 0.0 };
    let mut best = f64::MIN;
    for step in &menu.steps {
        menu.under.iter().for_each(|&at| rooms[at] -= step.watts);
        if rooms.iter().all(|&room| room >= 0.0) {
            best = best.max(step.work + best_by_trying_all(rest, rooms));
        }
        menu.under.iter().for_each(|&at| rooms[at] += step.watts);
    }
    best
}

fn under_one(nodes: &[Vec<Step>]) -> Vec<Menu<'static>> {
    nodes.iter().map(|steps| Menu { steps: steps.clone(), under: &[0] }).collect()
}

/// In whole watts. Some are like a server's, with plateaus and dents, and some like nothing at all.
fn random_steps(rng: &mut Rng, kind: u8, most: usize) -> Vec<Step> {
    let size = if kind == 3 && rng.u8(..12) == 0 { 800 } else { 60 };
    let (top, efficiency) = (f64::from(rng.u32(size / 3..size)), 1.0 + rng.f64());
    let step = |_| {
        let watts = (top * (0.3 + 0.7 * rng.f64())).round();
        let work = match kind {
            0 => 100.0 * rng.f64(),
            1 => watts + 10.0,
            2 => watts,
            _ => efficiency * top * (watts / top).powf(0.5 + rng.f64()),
        };
        Step { watts, work }
    };
    (0..most).map(step).chain([OFF]).collect()
}

fn full_draw<'a>(nodes: impl Iterator<Item = &'a Vec<Step>>) -> f64 {
    nodes.map(|steps| steps.iter().map(|step| step.watts).fold(0.0, f64::max)).sum()
}

#[test]
fn for_any_curves_the_work_kept_is_within_a_percent_of_the_best() {
    let mut rng = Rng::with_seed(1);
    for count in [1, 2, 3, 5, 8, 12, 20, 30, 45, 80] {
        for kind in 0..4 {
            let most = rng.usize(1..6);
            let nodes: Vec<_> = (0..count).map(|_| random_steps(&mut rng, kind, most)).collect();
            let full = full_draw(nodes.iter());
            let best = best_by_table(&nodes, 1.0, full);
            for percent in [3.0, 20.0, 41.0, 57.0, 78.0, 95.0] {
                let ceiling = (full * percent / 100.0).floor();
                let (kept, best) = (kept(&under_one(&nodes), &[ceiling]), best[ceiling as usize]);
                assert!(kept >= best * 0.99, "{count} of {kind} at {percent}%: {kept} of {best}");
            }
        }
    }
}

#[test]
fn one_large_machine_is_not_passed_over_for_many_small_ones_that_leave_room_unused() {
    let mut nodes = vec![vec![OFF, Step { watts: 1.0, work: 1.1 }]; 1000];
    nodes.push(vec![OFF, Step { watts: 1500.0, work: 1500.0 }]);
    assert!(kept(&under_one(&nodes), &[2000.0]) >= 0.99 * 2050.0);
}

#[test]
fn under_a_pools_limit_and_its_groups_the_choice_is_the_best_of_all() {
    let mut rng = Rng::with_seed(2);
    // The last is in two groups that overlap.
    let places: [&[usize]; 4] = [&[0], &[0, 1], &[0, 2], &[0, 1, 2]];
    for round in 0..300 {
        let menu = |_| {
            let steps = random_steps(&mut rng, round as u8 % 4, 3);
            Menu { steps, under: places[rng.usize(..3 + round % 3 / 2)] }
        };
        let menus: Vec<Menu<'_>> = (0..2 + round % 7).map(menu).collect();
        let mut ceilings = [0, 1, 2].map(|at| {
            let under = menus.iter().filter(|menu| menu.under.contains(&at));
            (full_draw(under.map(|menu| &menu.steps)) * (0.3 + 0.8 * rng.f64())).floor()
        });
        let (kept, best) = (kept(&menus, &ceilings), best_by_trying_all(&menus, &mut ceilings));
        assert!((kept - best).abs() < 1e-6, "round {round}: {kept} of {best}");
    }
}

#[test]
fn a_larger_pool_with_a_limited_group_is_within_a_percent_of_the_best() {
    let mut rng = Rng::with_seed(3);
    for (count, kind) in [15, 30, 70].into_iter().flat_map(|n| (0..4).map(move |kind| (n, kind))) {
        let nodes: Vec<_> = (0..2 * count).map(|_| random_steps(&mut rng, kind, 3)).collect();
        let (group, others) = nodes.split_at(count);
        let ceilings =
            [full_draw(nodes.iter()) * 0.5, full_draw(group.iter()) * 0.4].map(f64::floor);
        let [inside, outside] = [group, others].map(|it| best_by_table(it, 1.0, ceilings[0]));
        let split = |watts: usize| inside[watts] + outside[ceilings[0] as usize - watts];
        let best = (0..=ceilings[1] as usize).map(split).fold(0.0, f64::max);
        let mut menus = under_one(&nodes);
        menus[..count].iter_mut().for_each(|menu| menu.under = &[0, 1]);
        assert!(kept(&menus, &ceilings) >= 0.99 * best, "{count} of {kind}");
    }
}

#[test]
fn a_ceiling_that_cannot_be_met_leaves_its_own_nodes_at_their_least_and_the_others_alone() {
    let steps = vec![Step { watts: 300.0, work: 3.0 }, Step { watts: 200.0, work: 1.0 }];
    let menus = [&[0, 1][..], &[0]].map(|under| Menu { steps: steps.clone(), under });
    assert_eq!(choose(&menus, &[500.0, 150.0]), [1, 0]);
}

#[test]
fn the_efficient_clock_needs_least_energy_among_those_that_are_fast_enough() {
    let points = [(3.0, 300, 100.0), (2.5, 290, 95.0), (2.2, 180, 90.0), (2.0, 180, 90.0)];
    let points = points.into_iter().chain([(1.5, 100, 60.0), (1.0, 90, 30.0)]);
    let point = |(ghz, watts, work)| {
        let (clock, watts) = (Frequency::from_ghz(ghz).unwrap(), Watts::whole(watts));
        ClockPoint { clock, watts, work }
    };
    let points: Vec<ClockPoint> = points.map(point).collect();
    let ghz = |text: &str| text.parse::<Slowdown>().unwrap().efficient(&points).clock.ghz();
    assert_eq!(["0", "9.9", "10%", "40", "100"].map(ghz), [3.0, 3.0, 2.2, 1.5, 1.5]);
    assert!(["-1", "101", "NaN", "", "ten"].iter().all(|text| text.parse::<Slowdown>().is_err()));
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn field_data_ten_models_keep_the_most_work_at_every_limit() {
    let folder = std::env::var("ROOST_FIELD_DATA").unwrap();
    let text = std::fs::read_to_string(format!("{folder}/clocks/curves.csv")).unwrap();
    let rows: Vec<Vec<&str>> = text.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let step =
        |row: &Vec<&str>| Step { watts: row[6].parse().unwrap(), work: row[7].parse().unwrap() };
    let models = rows.chunk_by(|a, b| a[0] == b[0]);
    let nodes: Vec<Vec<Step>> =
        models.map(|rows| rows.iter().map(step).chain([OFF]).collect()).collect();
    assert_eq!(nodes.len(), 10);
    let (watts, work) =
        nodes.iter().fold((0.0, 0.0), |s, it| (s.0 + it[0].watts, s.1 + it[0].work));
    let best = best_by_table(&nodes, 0.01, watts);
    let mut shares = Vec::new();
    for percent in 40..=95 {
        let ceiling = watts * f64::from(percent) / 100.0;
        let (kept, best) = (kept(&under_one(&nodes), &[ceiling]), best[(ceiling * 100.0) as usize]);
        assert!(kept >= best - 1e-6, "at {percent}%: {kept} of {best}");
        shares.extend((percent % 10 == 0).then(|| format!("{:.1}", 100.0 * kept / work)));
    }
    assert_eq!(shares[2..], ["80.5", "86.7", "92.2", "96.8"]);
}
