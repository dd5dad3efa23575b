//! Man pages and shell completions for all of Roost's programs, made from their `--help`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Command;
use clap_complete::Shell;
use roost_program::Failure;

/// Write each program's man pages and completions, for the packages
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost write-manuals manuals")]
pub struct WriteManuals {
    /// Gets a folder for each program, laid out as /usr/share
    dir: PathBuf,
}

impl WriteManuals {
    pub fn run(self, programs: &[Command]) -> Result<(), Failure> {
        programs.iter().try_for_each(|one| write(one.clone(), programs, &self.dir)).map_err(
            |error| Failure::failed(format!("cannot write in {}: {error}", self.dir.display())),
        )
    }
}

fn write(mut program: Command, all: &[Command], dir: &Path) -> io::Result<()> {
    let name = program.get_name().to_owned();
    let folder = |path: &str| {
        let folder = dir.join(&name).join(path);
        fs::create_dir_all(&folder).map(|()| folder)
    };
    write_pages(&program, all, &folder("man/man1")?)?;
    for (shell, place, file) in [
        (Shell::Bash, "bash-completion/completions", name.clone()),
        (Shell::Zsh, "zsh/site-functions", format!("_{name}")),
        (Shell::Fish, "fish/vendor_completions.d", format!("{name}.fish")),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut program, &name, &mut script);
        fs::write(folder(place)?.join(file), script)?;
    }
    Ok(())
}

/// One page for the program and one for each of its commands, such as `roost-pue-set`.
fn write_pages(program: &Command, all: &[Command], folder: &Path) -> io::Result<()> {
    let mut program = program.clone().disable_help_subcommand(true);
    program.build();
    let source = format!("Roost {}", env!("CARGO_PKG_VERSION"));
    let is_other =
        |name: &str| name != program.get_name() && all.iter().any(|p| p.get_name() == name);
    let mut commands = vec![&program];
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands().filter(|inner| !inner.is_hide_set()));
        // `roost broker` would take the page of `roost-broker`. Its own commands keep theirs.
        if command.get_display_name().is_some_and(is_other) {
            continue;
        }
        let man = clap_mangen::Man::new(command.clone()).source(&source);
        let mut page = Vec::new();
        man.render(&mut page)?;
        // The examples come last, under a heading that says nothing, and would be run together.
        let page = String::from_utf8_lossy(&page);
        let page = page.replace(".SH EXTRA\nExamples:", ".SH EXAMPLES\n.nf");
        let page = page.replace(".SH EXTRA\nExample:", ".SH EXAMPLE\n.nf");
        fs::write(folder.join(man.get_filename()), page)?;
    }
    Ok(())
}
