//! The cryptography under TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The one TLS provider of every program.
///
/// ring has no post-quantum key exchange, but the alternative would double the agent's size.
#[allow(deprecated)]
pub fn tls_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
