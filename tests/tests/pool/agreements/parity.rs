//! Users' scripts notice nothing of Roost: the same ads, output and exit status.

use std::collections::BTreeMap;

use roost_tests::{HostSpec, Pool, Site, Submitter, eventually};

/// Submit files, and the arguments and input that they are given.
const CASES: [(&str, &str); 12] = [
    (
        "arguments = a\nqueue 2\nrequirements = Cpus > 7\nrank = Mips\nqueue\nexecutable = /bin/sh\nqueue",
        "x.sub",
    ),
    (
        "arguments = $(a) $(b)\nrequirements = Cpus > $(b)\nqueue a, b from (\n x 1\n y 2\n)",
        "x.sub",
    ),
    ("arguments = $(Item)\nqueue from items.txt", "x.sub -terse"),
    ("arguments = $(n) $(Step)\nqueue 2 n in (1, 2 3)", "-batch-name 'my batch' x.sub"),
    ("input = $(f)\nqueue f matching files *.txt", "x.sub"),
    (
        "include : part.inc\nn = 3\narguments = $INT(n) $(deep) \\\n  more\nif defined deep\n+Deep = 1\nendif\nqueue",
        "x.sub",
    ),
    ("arguments = a \\\r\n b\r\n+Note = \"c\"\r\ngetenv = true\r\nqueue 2\r\n", "x.sub"),
    ("queue\nqueue", "-append 'arguments = $(v)' v=7 x.sub -a 'rank = Memory' -a +A=1"),
    ("+Requirements = false\n+Rank = 3\nunused = 1\nqueue", "< x.sub"),
    ("arguments = $(Item)", "-queue in p q < x.sub"),
    ("max_materialize = 2\nrank = $(Item)\nqueue in 1 2", "x.sub"),
    ("request_memory = )\nqueue", "x.sub"),
];

/// What differs between any two submissions.
const INCIDENTAL: [&str; 7] = [
    "ClusterId",
    "EnteredCurrentStatus",
    "GlobalJobId",
    "JobMaterialize",
    "QDate",
    "ServerTime",
    "TotalSubmitProcs",
];

type Ad = BTreeMap<String, String>;

/// A submission's exit status, all that it printed, and its jobs' ads.
fn observe(user: &Submitter, command: &str, jobs: usize) -> (Option<i32>, String, Vec<Ad>) {
    let output = user.output(&format!("{command} 2>&1"));
    let said = String::from_utf8_lossy(&output.stdout).into_owned();
    let listed = eventually("the jobs are materialised", || {
        let listed = user.try_run("condor_q -long")?;
        let count = listed.matches("\nProcId =").count();
        (count == jobs).then_some(listed).ok_or(format!("{count} jobs: {said}"))
    });
    let attribute = |line: &str| line.split_once(" = ").map(|(a, b)| (a.to_owned(), b.to_owned()));
    let ads = listed.split("\n\n").map(|ad| ad.lines().filter_map(attribute).collect::<Ad>());
    let mut ads: Vec<Ad> = ads.filter(|ad| !ad.is_empty()).collect();
    ads.sort_by_key(|ad| ["ClusterId", "ProcId"].map(|key| ad[key].parse::<u32>().unwrap()));
    let clusters: Vec<String> = ads.iter().map(|ad| ad["ClusterId"].clone()).collect();
    let said = clusters.iter().fold(said, |said, cluster| {
        said.replace(&format!("cluster {cluster}."), "cluster N.")
            .replace(&format!("-clusters {cluster}"), "-clusters N")
            .replace(&format!("{cluster}."), "N.")
    });
    for ad in &mut ads {
        ad.retain(|name, _| !INCIDENTAL.iter().any(|it| name.starts_with(it)));
        // The one variable that `linked` sets, and the shell's note of the command.
        if let Some(environment) = ad.get_mut("Environment") {
            *environment =
                environment.replace("/pool/linked:", "").replace("/pool/linked", "/usr/bin");
        }
    }
    user.output("condor_rm -all");
    eventually("the queue is empty", || {
        let left = user.try_run("condor_q -af ProcId")?;
        left.is_empty().then_some(()).ok_or(left)
    });
    (output.status.code(), said, ads)
}

/// Takes Roost's changes out of an ad, which must have them all.
fn without_roost(mut ad: Ad) -> Ad {
    assert_eq!(ad["RoostPriority"], "\"normal\"");
    assert_eq!(ad["RoostRank"], "TARGET.RoostHepScorePerWatt ?: TARGET.RoostKflopsPerWatt ?: 0");
    let hooked = if ad["Rank"] == "MY.RoostBothRanks" { "RoostBothRanks" } else { "Rank" };
    assert!(ad[hooked].contains("MY.RoostRank"), "{ad:#?}");
    let rank = ad.get("RoostOwnRank").cloned().unwrap_or("0.0".into());
    let hook = "(MY.RoostRequirements =!= false)";
    assert_eq!(ad["Requirements"].matches(hook).count(), 1, "{ad:#?}");
    let appended = ad["Requirements"].replace(&format!("({hook}) && "), "");
    let requirements = ad.get("RoostOwnRequirements").cloned().unwrap_or(appended);
    ad.extend([("Rank".into(), rank), ("Requirements".into(), requirements)]);
    // With `-queue` and no file, Roost has to name standard input for it to be read.
    ad.retain(|name, value| !name.starts_with("Roost") && value != "\"/proc/self/fd/0\"");
    ad
}

#[test]
#[ignore = "needs root"]
fn every_kind_of_submit_file_gives_the_ads_that_htcondor_alone_gives() {
    // HTCondor 25 takes a second queue statement only where the site allows it.
    let manager = HostSpec::manager().config("SUBMIT_PREVENT_MULTI_QUEUE = False");
    let site = Site::without_agents(Pool::boot(&[manager]));
    let mut user = Submitter::start(&site);
    user.write("items.txt", "one\ntwo words\n");
    user.write("other.txt", "");
    user.write("part.inc", "deep = $(n)$(n)\n");
    let jobs = [4, 2, 2, 6, 2, 1, 2, 2, 1, 2, 2, 0];
    let submit = |user: &Submitter, command: &str| {
        let each = CASES.iter().zip(jobs).map(|((file, arguments), jobs)| {
            let file = format!("executable = /bin/true\nhold = true\n{file}\n");
            user.write("x.sub", &file);
            let observed = observe(user, &format!("{command} {arguments}"), jobs);
            assert_eq!(user.run("cat x.sub"), file.trim(), "the file is never rewritten");
            observed
        });
        each.collect::<Vec<_>>()
    };
    let linked = submit(&user, "linked condor_submit");

    let agreed = eventually("each job has an agreement that has ended", || {
        let rows = user.rows("agreement list");
        let is_over = rows.iter().all(|row| ["ended", "abandoned"].contains(&row.text("state")));
        is_over.then(|| rows.clone()).ok_or(format!("{rows:#?}"))
    });
    let counts: Vec<_> = agreed.iter().map(|row| row.number("jobs") as usize).collect();
    assert_eq!(counts, jobs, "{agreed:#?}");
    assert!(agreed.iter().all(|row| row.text("origin") == "submitted"), "{agreed:#?}");
    assert_eq!(agreed[11].text("state"), "abandoned");

    user.broker.stop();
    site.pool.manager().configure_condor("62-roost.conf", "");
    user.run("condor_reconfig -schedd");
    eventually("the schedd has lost the drop-in", || {
        let value = user.try_run("condor_config_val -schedd ROOST_RANK || true")?;
        (!value.contains("RoostRank")).then_some(()).ok_or(value)
    });
    let plain = submit(&user, "condor_submit");
    for (((status, said, ads), plain), case) in linked.into_iter().zip(plain).zip(CASES) {
        assert_eq!((status, &said), (plain.0, &plain.1), "{case:?}");
        for (ad, plain) in ads.into_iter().map(without_roost).zip(plain.2) {
            let differs = |name: &&String| ad.get(*name) != plain.get(*name);
            let names = ad.keys().chain(plain.keys()).filter(differs);
            let differences: Vec<_> = names.map(|it| (it, ad.get(it), plain.get(it))).collect();
            assert!(differences.is_empty(), "{case:?}: {differences:#?}");
        }
    }
}
