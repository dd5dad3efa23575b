use super::*;

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn draw(total: u64, idle: u64, busy: u64) -> Draw {
    Draw {
        total: Energy::from_joules(total),
        idle: Energy::from_joules(idle),
        gpus: vec![],
        quality: Quality::Measured,
        inputs: Inputs { busy: secs(busy), ..Inputs::default() },
    }
}

fn attempt(id: u64, during: Range<u64>, cores: u32, cpu: u64) -> Presence<'static> {
    let during = secs(during.start)..secs(during.end);
    Presence { attempt: AttemptId(id), during, cores, gpus: &[], cpu: secs(cpu) }
}

/// Each piece's joules on four cores: every share, then idle, then other.
fn joules(draw: Draw, presences: &[Presence<'_>]) -> Vec<Vec<f64>> {
    joules_with(&mut GpuShares::default(), draw, presences)
}

fn joules_with(gpus: &mut GpuShares, draw: Draw, presences: &[Presence<'_>]) -> Vec<Vec<f64>> {
    let samples = split(Timestamp::MIN, secs(10), &Power::Awake(draw), 4, gpus, presences);
    let parts = |s: &Sample| {
        s.shares.iter().map(Share::energy).chain([s.idle, s.other]).map(Energy::joules).collect()
    };
    samples.iter().map(parts).collect()
}

#[test]
fn idle_draw_goes_by_cores_and_the_rest_by_cpu_time() {
    let attempts = [attempt(1, 0..10, 2, 15), attempt(2, 0..10, 1, 0)];
    assert_eq!(joules(draw(1000, 600, 20), &attempts), [[600.0, 150.0, 150.0, 100.0]]);
}

#[test]
fn a_two_second_job_pays_for_its_own_two_seconds() {
    let expected = [vec![240.0, 0.0], vec![80.0, 90.0, 0.0], vec![240.0, 0.0]];
    assert_eq!(joules(draw(650, 600, 2), &[attempt(1, 4..6, 1, 2)]), expected);
}

#[test]
fn idle_draw_is_capped_at_what_was_drawn() {
    assert_eq!(joules(draw(400, 600, 10), &[attempt(1, 0..10, 1, 10)]), [[100.0, 300.0, 0.0]]);
}

#[test]
fn more_cores_reserved_than_exist_charges_no_joule_twice() {
    let attempts = [attempt(1, 0..10, 4, 0), attempt(2, 0..10, 4, 0)];
    assert_eq!(joules(draw(700, 600, 0), &attempts), [[300.0, 300.0, 0.0, 100.0]]);
}

#[test]
fn a_gpu_is_charged_to_its_holders_and_an_unheld_one_is_idle() {
    let gpu = |names: &[&str], joules| GpuDraw {
        names: names.iter().map(|name| name.to_string()).collect(),
        energy: Energy::from_joules(joules),
    };
    let gpus = vec![gpu(&["GPU-aa", "CUDA0"], 3000), gpu(&["GPU-bb"], 500)];
    let (two_shares, one_share) = (["GPU-aa".into(), "GPU-AA".into()], ["CUDA0".into()]);
    let attempts = [
        Presence { gpus: &two_shares, ..attempt(1, 0..10, 1, 0) },
        Presence { gpus: &one_share, ..attempt(2, 0..10, 1, 0) },
    ];
    let node = Draw { gpus, ..draw(3900, 400, 0) };
    assert_eq!(joules(node, &attempts), [[2100.0, 1100.0, 700.0, 0.0]]);
}

#[test]
fn a_job_on_a_divided_gpu_pays_its_share_of_the_idle_draw_and_all_that_it_adds() {
    let mut shares = GpuShares::default();
    shares.offered = vec!["GPU-aa".into(); 4];
    let names = shares.offered.clone();
    let mut charged = |joules, held: &[usize]| {
        let gpu = GpuDraw { names: vec!["GPU-aa".into()], energy: Energy::from_joules(joules) };
        let holder = |&held: &usize| Presence { gpus: &names[..held], ..attempt(1, 0..10, 1, 0) };
        let holders: Vec<_> = held.iter().map(holder).collect();
        joules_with(&mut shares, Draw { gpus: vec![gpu], ..draw(joules, 0, 0) }, &holders)
    };
    // Until the GPU has been seen idle, nothing shows that the job did not cause it all.
    assert_eq!(charged(3000, &[1]), [[3000.0, 0.0, 0.0]]);
    assert_eq!(charged(600, &[]), [[600.0, 0.0]]);
    assert_eq!(charged(600, &[1]), [[150.0, 450.0, 0.0]]);
    assert_eq!(charged(3000, &[1]), [[2550.0, 450.0, 0.0]]);
    assert_eq!(charged(3000, &[1, 2]), [[950.0, 1900.0, 150.0, 0.0]]);
    assert_eq!(charged(3000, &[1, 3]), [[750.0, 2250.0, 0.0, 0.0]]);
}

#[test]
fn an_interval_is_cut_at_each_quarter_hour() {
    let asleep = Power::Asleep(Energy::from_joules(3000), Quality::Modelled);
    let samples =
        split(Timestamp::from_seconds(890), secs(1000), &asleep, 4, &mut GpuShares::default(), &[]);
    let pieces: Vec<_> = samples.iter().map(|s| (s.start.seconds(), s.sleep.joules())).collect();
    assert_eq!(pieces, [(890, 30.0), (900, 2700.0), (1800, 270.0)]);
}
