//! Lends `roost-agent calibrate --clocks` a holder, so that the clock goes back however it ends.

use std::path::Path;

use roost_meters::calibrate::{self, Args};
use roost_model::power::{MAX_RESTRICTION, Restriction, RestrictionOrder};
use roost_program::Failure;
use roost_program::table::Format;

use super::{Helper, Route};
use crate::config::File;

pub fn calibrate(
    args: Args,
    file: File,
    data_dir: Option<&Path>,
    format: Format,
) -> Result<(), Failure> {
    let route = Route::new(&file.meters, file.sleep.run_dir(), data_dir);
    let (right, mut helper) = (route.check(), Helper::new(route));
    calibrate::clocks::run(args, file.meters, data_dir, format, &mut |clock| {
        right.clone()?;
        let restriction = Restriction { clock, ..Restriction::NONE };
        helper.order(RestrictionOrder { restriction, lasts: MAX_RESTRICTION }).clock
    })
}
