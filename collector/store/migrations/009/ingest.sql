-- Each sample rewrites these rows. With room for the new one in its page, no index is touched.
/*postgres ALTER TABLE streams SET (fillfactor = 35);*/
/*postgres ALTER TABLE node_status SET (fillfactor = 35);*/
