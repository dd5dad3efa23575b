//! Reads a DAG's nodes and edges, in order to plan it. DAGMan, which runs it, checks the rest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roost_program::Failure;
use roost_terms::agreement::MAX_TASKS;

/// Of `INCLUDE` and `SPLICE` within each other.
const MAX_DAG_DEPTH: usize = 16;
/// Of the files read, and of the edges: the agreement must fit in a message.
const MAX_DAG_FILES: usize = 2 * MAX_TASKS;
const MAX_DAG_EDGES: usize = 50_000;

/// As much of a DAGMan workflow as planning needs: its nodes and what each waits for.
#[derive(Debug, Default, PartialEq)]
pub struct Dag {
    /// Those that will run, in the order of the file.
    pub nodes: Vec<Node>,
}

/// One step of a DAG, with what it submits and the steps that must end before it.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// As the job's `DAGNodeName` has it.
    pub name: String,
    pub description: Description,
    pub folder: PathBuf,
    /// As lines of a submit description.
    pub variables: Vec<String>,
    /// By their places in the list.
    pub parents: Vec<u32>,
}

/// Where a node's submit description is: in a file of that name, or in the DAG's own text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Description {
    File(String),
    Inline(String),
    /// Another DAG, whose nodes are taken in as they appear.
    Dag,
}

type Read<'a> = &'a mut dyn FnMut(&Path) -> Result<String, Failure>;

/// Where a file's names and paths are relative to.
#[derive(Clone, Default)]
struct Scope {
    prefix: String,
    folder: PathBuf,
    depth: usize,
}

#[derive(Default)]
struct Draft {
    nodes: Vec<Node>,
    /// Nodes that run no job, such as those marked `NOOP` or `DONE`.
    idle: Vec<String>,
    last: Option<String>,
    descriptions: BTreeMap<String, String>,
    variables: Vec<(String, Vec<String>)>,
    /// The inner splices' come first.
    edges: Vec<(Vec<String>, Vec<String>)>,
    files: usize,
}

impl Dag {
    /// Takes every file's text from `read`. A DAG that cannot be planned is bad input.
    pub fn parse(path: &Path, read: Read<'_>) -> Result<Self, Failure> {
        let mut draft = Draft::default();
        draft.read(path, &Scope::default(), read)?;
        draft.finish().map_err(|why| Failure::bad_input(format!("{}: {why}", path.display())))
    }

    /// Takes nodes out. Their children wait for their parents instead.
    pub fn skip(&mut self, is_skipped: impl Fn(&Node) -> bool) {
        while let Some(place) = self.nodes.iter().position(&is_skipped) {
            let (gone, place) = (self.nodes.remove(place), place as u32);
            for node in &mut self.nodes {
                if node.parents.contains(&place) {
                    node.parents.extend(&gone.parents);
                }
                node.parents.retain(|&parent| parent != place);
                node.parents.iter_mut().for_each(|parent| *parent -= u32::from(*parent > place));
                node.parents.sort_unstable();
                node.parents.dedup();
            }
        }
    }
}

impl Draft {
    fn read(&mut self, path: &Path, scope: &Scope, read: Read<'_>) -> Result<(), Failure> {
        let fault = |why: &str| Failure::bad_input(format!("{}: {why}", path.display()));
        self.files += 1;
        if scope.depth > MAX_DAG_DEPTH || self.files > MAX_DAG_FILES {
            return Err(fault("too many files are included or spliced: does one include itself?"));
        }
        let text = read(path)?.replace("\r\n", "\n").replace("\\\n", " ");
        let (mut lines, mut edges) = (text.lines().map(str::trim), Vec::new());
        let named = |name: &str| format!("{}{name}", scope.prefix);
        while let Some(line) = lines.next() {
            let words: Vec<&str> = line.split_whitespace().collect();
            let is = |word: &&str, keyword| word.eq_ignore_ascii_case(keyword);
            let after = |keyword| words.iter().skip(3).skip_while(|word| !is(word, keyword)).nth(1);
            let folder = after("DIR").map_or(scope.folder.clone(), |dir| scope.folder.join(dir));
            let mut describe = |opening: &str| {
                let closing = opening.strip_prefix("@=").map(|tag| format!("@{tag}"));
                let closing = closing.or((opening == "{").then(|| "}".to_owned()))?;
                let body = lines.by_ref().take_while(|line| !line.starts_with(&closing));
                Some(body.collect::<Vec<_>>().join("\n"))
            };
            let keyword = words.first().map(|word| word.to_uppercase()).unwrap_or_default();
            let (name, description) = match (keyword.as_str(), words.get(1..).unwrap_or_default()) {
                ("JOB" | "NODE" | "FINAL" | "SERVICE" | "PROVISIONER", [name, file, ..]) => (
                    name,
                    describe(file).map_or(Description::File((*file).into()), Description::Inline),
                ),
                ("SUBDAG", [_, name, _, ..]) => (name, Description::Dag),
                ("SUBMIT-DESCRIPTION" | "SUBMIT_DESCRIPTION", [name, opening, ..]) => {
                    self.descriptions.extend(describe(opening).map(|text| ((*name).into(), text)));
                    continue;
                }
                ("INCLUDE", [file, ..]) => {
                    let inner = Scope { depth: scope.depth + 1, ..scope.clone() };
                    self.read(&scope.folder.join(file), &inner, read)?;
                    continue;
                }
                ("SPLICE", [name, file, ..]) => {
                    let inner = Scope { prefix: named(name) + "+", folder, depth: scope.depth + 1 };
                    self.read(&inner.folder.join(file), &inner, read)?;
                    continue;
                }
                // A weak edge orders its nodes too: the parent need only end, not succeed.
                ("PARENT", names) | ("WEAK", [_, names @ ..]) => {
                    let at = names.iter().position(|word| is(word, "CHILD"));
                    let (parents, children) =
                        names.split_at(at.ok_or_else(|| fault("a PARENT has no CHILD"))?);
                    let all = |names: &[&str]| names.iter().map(|name| named(name)).collect();
                    edges.push((all(parents), all(&children[1..])));
                    continue;
                }
                ("VARS", [name, ..]) => {
                    self.variables.push((named(name), variables(line)));
                    continue;
                }
                ("DONE", [name, ..]) => {
                    self.idle.push(named(name));
                    continue;
                }
                _ => continue,
            };
            let name = named(name);
            if words.iter().skip(3).any(|word| is(word, "NOOP") || is(word, "DONE")) {
                self.idle.push(name.clone());
            }
            if keyword == "FINAL" {
                self.last = Some(name.clone());
            }
            if self.nodes.len() == MAX_TASKS {
                return Err(fault(&format!(
                    "a DAG with a deadline may have at most {MAX_TASKS} nodes"
                )));
            }
            self.nodes.push(Node {
                name,
                description,
                folder,
                variables: Vec::new(),
                parents: Vec::new(),
            });
        }
        self.edges.extend(edges);
        Ok(())
    }

    fn finish(mut self) -> Result<Dag, String> {
        let mut count = 0;
        for (parents, children) in &self.edges {
            // Joining all of a splice's nodes orders them as joining its first and last ones does.
            let places = |names: &[String]| {
                let mut places = Vec::new();
                for name in names {
                    let is_it = |node: &Node| {
                        node.name
                            .strip_prefix(name)
                            .is_some_and(|it| it.is_empty() || it.starts_with('+'))
                    };
                    let before = places.len();
                    places.extend(
                        (0..).zip(&self.nodes).filter(|(_, it)| is_it(it)).map(|(at, _)| at),
                    );
                    if places.len() == before {
                        return Err(format!("PARENT or CHILD names {name}, which is no node"));
                    }
                }
                Ok::<Vec<u32>, _>(places)
            };
            let (parents, children) = (places(parents)?, places(children)?);
            count += parents.len() * children.len();
            if count > MAX_DAG_EDGES {
                return Err(format!(
                    "a DAG with a deadline may have at most {MAX_DAG_EDGES} edges"
                ));
            }
            children
                .into_iter()
                .for_each(|child| self.nodes[child as usize].parents.extend(&parents));
        }
        let all = 0..self.nodes.len() as u32;
        for (place, node) in (0..).zip(&mut self.nodes) {
            if self.last.as_ref() == Some(&node.name) {
                node.parents = all.clone().filter(|&other| other != place).collect();
            }
            if let Description::File(name) = &node.description
                && let Some(text) = self.descriptions.get(name)
            {
                node.description = Description::Inline(text.clone());
            }
            let is_for_it =
                |name: &str| name == node.name || name.eq_ignore_ascii_case("ALL_NODES");
            let lines = self.variables.iter().filter(|(name, _)| is_for_it(name));
            node.variables = lines.flat_map(|(_, lines)| lines.clone()).collect();
        }
        let mut dag = Dag { nodes: self.nodes };
        dag.skip(|node| self.idle.contains(&node.name));
        if dag.nodes.is_empty() { Err("it has no node to run".to_owned()) } else { Ok(dag) }
    }
}

/// The `name="value"` pairs of a `VARS` line.
fn variables(line: &str) -> Vec<String> {
    let line = line.replace("\\\\", "\u{1}").replace("\\\"", "\u{2}");
    let parts: Vec<&str> = line.split('"').collect();
    let pair = |pair: &[&str]| {
        let name = pair[0].trim_end().strip_suffix('=')?.split_whitespace().last()?;
        Some(format!("{name} = {}", pair[1].replace('\u{1}', "\\").replace('\u{2}', "\"")))
    };
    parts.chunks_exact(2).filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(files: &[(&str, &str)]) -> Result<Dag, Failure> {
        let mut read =
            |path: &Path| Ok(files.iter().find(|it| path == Path::new(it.0)).unwrap().1.into());
        Dag::parse(files[0].0.as_ref(), &mut read)
    }

    #[test]
    fn splices_idle_nodes_and_the_final_node_keep_the_order() {
        let outer = "# a comment\r\nJob A a.sub\r\nJOB Skip a.sub NOOP\r\nSPLICE S in.dag DIR sub\r\n\
                     FINAL Z z.sub\r\nPARENT A \\\r\n CHILD Skip\r\nparent Skip child S\r\n";
        let inner = "JOB X {\n request_cpus = 2\n}\nJOB Y y.sub\nPARENT X CHILD Y\nVARS Y n=\"4\" s = \"a \\\"b\\\"\"";
        let nodes = parse(&[("w.dag", outer), ("sub/in.dag", inner)]).unwrap().nodes;
        let edges: Vec<_> = nodes.iter().map(|node| (&*node.name, &node.parents[..])).collect();
        assert_eq!(edges, [("A", &[][..]), ("S+X", &[0]), ("S+Y", &[0, 1]), ("Z", &[0, 1, 2])]);
        assert_eq!(nodes[1].description, Description::Inline("request_cpus = 2".into()));
        assert_eq!(nodes[2].variables, ["n = 4", "s = a \"b\""]);
        assert_eq!(nodes[2].folder, Path::new("sub"));
    }

    #[test]
    fn a_weak_edge_keeps_the_order() {
        let nodes = parse(&[("w.dag", "JOB A a\nJOB B b\nWEAK PARENT A CHILD B")]).unwrap().nodes;
        assert_eq!(nodes[1].parents, [0]);
    }

    #[test]
    fn a_dag_that_cannot_be_planned_says_why() {
        let cases = [
            ("INCLUDE w.dag", "does one include itself?"),
            ("JOB A a\nPARENT A CHILD B", "names B, which is no node"),
            ("JOB A a DONE", "no node to run"),
        ];
        for (text, why) in cases {
            assert!(parse(&[("w.dag", text)]).unwrap_err().to_string().contains(why), "{text}");
        }
    }
}
