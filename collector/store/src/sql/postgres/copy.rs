//! Loads a whole table by `COPY`.

use std::pin::pin;

use tokio_postgres::binary_copy::BinaryCopyInWriter;

use super::link::Link;
use super::values::{Sent, type_of};
use crate::sql::{Kind, Result};

pub(super) fn copy(
    link: &mut Link,
    target: &str,
    kinds: &[Kind],
    mut next: impl FnMut() -> Result<Option<Vec<Sent>>>,
) -> Result<()> {
    link.flush()?;
    let (client, types) = (link.client.clone(), Vec::from_iter(kinds.iter().copied().map(type_of)));
    link.wait(async {
        let sink = client.copy_in(&format!("COPY {target} FROM STDIN (FORMAT binary)")).await?;
        let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
        loop {
            match next() {
                Ok(Some(values)) => writer.as_mut().write_raw(values).await?,
                Ok(None) => return writer.finish().await.map(|_| Ok(())),
                // Dropping the writer makes the server discard what it has.
                Err(unreadable) => return Ok(Err(unreadable)),
            }
        }
    })?
}
