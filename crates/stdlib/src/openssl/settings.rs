//! An `SSLContext`'s choices, as rustls takes them.

use super::certificate::{Key, chain};
use super::trust::Trust;
use super::verifier::Verifier;
use super::{failure, payload};
use rustls::client::{ResolvesClientCert, Resumption};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::server::NoServerSessionStorage;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, Connection, Error, ServerConfig};
use rutile_core::system::{bytes, int, items};
use rutile_vm::prelude::*;
use std::sync::Arc;

#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Settings {
    /// Its cipher suites also decide the protocol versions.
    provider: Arc<CryptoProvider>,
    identity: Option<Arc<CertifiedKey>>,
    trust: Option<Trust>,
    protocols: Vec<Vec<u8>>,
}

impl Payload for Settings {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

/// All that it takes to open a connection to one server.
#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Client {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Payload for Client {}

impl Client {
    pub fn connect(&self) -> std::result::Result<Connection, Error> {
        ClientConnection::new(self.config.clone(), self.name.clone()).map(Connection::from)
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("tls_settings", 5, settings);
    // `(settings, name, checks_name)`
    boot.primitive("tls_client", 3, |vm, call| {
        let settings = payload::<Settings>(vm, call[0])?.get(vm);
        let name = ServerName::try_from(bytes(vm, call[1])).map_err(|_| Error::General("invalid hostname".into()));
        let client = name.and_then(|name| settings.client(name.to_owned(), call[2].is_truthy()));
        let client = client.map_err(|error| failure(vm, "OpenSSL::SSL::SSLError", error))?;
        Ok(vm.new_data(ClassId::INTERNAL, client).into())
    });
}

/// `(cipher_suite_ids, chain, key_or_nil, trust_or_nil, application_protocols)`
fn settings(vm: &mut Vm, call: &Call) -> Result {
    let mut provider = super::provider();
    let wanted = items(vm, call[0]);
    provider.cipher_suites.retain(|suite| wanted.iter().any(|&id| int(id) == i64::from(u16::from(suite.suite()))));
    let settings = Settings {
        provider: Arc::new(provider),
        identity: call[2]
            .as_data::<Key>()
            .map(|key| CertifiedKey::new(chain(vm, call[1]), key.get(vm).0.clone()).into()),
        trust: call[3].as_data::<Trust>().map(|trust| trust.get(vm).clone()),
        protocols: items(vm, call[4]).into_iter().map(|name| bytes(vm, name).to_vec()).collect(),
    };
    Ok(vm.new_data(ClassId::INTERNAL, settings).into())
}

impl Settings {
    fn client(&self, name: ServerName<'static>, checks_name: bool) -> std::result::Result<Client, Error> {
        let verifier = Verifier { trust: self.trust.clone(), checks_name, needs_certificate: true };
        let builder =
            ClientConfig::builder_with_provider(self.provider.clone()).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match self.identity.clone() {
            Some(identity) => builder
                .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)) as Arc<dyn ResolvesClientCert>),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = self.protocols.clone();
        config.resumption = Resumption::disabled();
        Ok(Client { config: Arc::new(config), name })
    }

    /// `needs_certificate` is `None` if the client is not to be asked for one.
    pub fn server(
        &self,
        needs_certificate: Option<bool>,
        protocol: Option<&[u8]>,
    ) -> std::result::Result<ServerConfig, Error> {
        let identity = self.identity.clone().ok_or(Error::General("the context has no certificate and key".into()))?;
        let builder =
            ServerConfig::builder_with_provider(self.provider.clone()).with_safe_default_protocol_versions()?;
        let builder = match needs_certificate {
            Some(needs_certificate) => {
                let verifier = Verifier { trust: self.trust.clone(), checks_name: false, needs_certificate };
                builder.with_client_cert_verifier(Arc::new(verifier))
            }
            None => builder.with_no_client_auth(),
        };
        let mut config = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        config.alpn_protocols = protocol.into_iter().map(Vec::from).collect();
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(config)
    }
}
