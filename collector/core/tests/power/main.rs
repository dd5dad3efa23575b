//! The planner in virtual time.

mod bench;
mod checker;
mod choice;
mod jobs;
mod limits;
mod machine;
mod orders;
mod pace;
mod room;
mod seeded;
mod sleeping;
mod waking;
mod world;
