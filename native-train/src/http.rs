//! The HTTP client for Hugging Face and for endpoints.

use std::sync::Arc;

use ureq::{
    Agent,
    config::ConfigBuilder,
    tls::{RootCerts, TlsConfig},
    typestate::AgentScope,
};

/// The configuration of a client that trusts the system's certificates, and treats no HTTP status as
/// an error.
#[expect(deprecated, reason = "rustls's other provider takes minutes to compile")]
pub fn client() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .user_agent(concat!("mage/", env!("CARGO_PKG_VERSION")))
}

/// The value of an environment variable, unless it is unset or empty.
pub fn env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
