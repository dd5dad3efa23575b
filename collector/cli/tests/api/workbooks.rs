//! An upload is a workbook by what it holds, since the collector saves it under no name.

use serde_json::json;

use crate::site::Site;

#[test]
fn a_workbook_is_uploaded_with_its_flags() {
    let site = Site::new();
    let prices = include_bytes!("../billing/tables/cases/prices.xlsx");
    site.write("prices.xlsx", prices);
    site.write("cut.xlsx", &prices[..2000]);
    let refused = site.remote("tariff load cut.xlsx", &site.admin);
    let is_named = refused.said.contains("cut.xlsx cannot be read as a workbook");
    assert!(refused.status == 2 && is_named, "{refused:?}");
    let line = "tariff load prices.xlsx --column price --where price=120.5 --stamps start";
    assert!(site.remote(line, &site.admin).said.contains("one row does not tell how long"));
    let loaded = site.remote("tariff load prices.xlsx --unit EUR/MWh", &site.admin);
    assert_eq!(loaded.status, 0, "{loaded:?}");
    let tariffs = site.get("tariffs");
    assert_eq!(tariffs.column("source"), json!(["prices.xlsx"]));
    assert_eq!(tariffs.column("highest"), json!([0.1205]));
}
