//! An `SSLContext`'s choices, as rustls takes them.

use super::lc::key::Key;
use super::line::Line;
use super::verifier::{Judge, Policy, Verifier};
use super::{byte_strings, failure, optional_bytes, payload, settle};
use rustls::client::{ResolvesClientCert, Resumption};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{PrivateKeyDer, ServerName};
use rustls::server::{ClientHello, NoServerSessionStorage, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, ClientConnection, Connection, Error, ServerConfig, SignatureScheme};
use rutile_core::system::{int, items, list};
use rutile_vm::prelude::*;
use std::net::Ipv4Addr;
use std::sync::Arc;

pub const SSL_ERROR: &str = "OpenSSL::SSL::SSLError";

/// A chain of certificates, and the key of its first.
#[derive(Clone, Debug, Trace)]
#[trace(skip)]
pub struct Identity(Arc<CertifiedKey>);

#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Settings {
    /// Its cipher suites also decide the protocol versions.
    provider: Arc<CryptoProvider>,
    identities: Vec<Identity>,
    protocols: Vec<Vec<u8>>,
    prefers_own_order: bool,
    logs_keys: bool,
}

impl Payload for Settings {}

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
    boot.primitive("tls_identity", 2, identity);
    boot.primitive("tls_settings", 6, settings);
    // `(settings, name_to_send_or_nil, policy_or_nil)`: a client that needs no Ruby, and so can outlive its heap.
    boot.primitive("tls_client", 3, |vm, call| {
        let judge = call[2].as_data::<Policy>().map_or(Judge::Nobody, |policy| Judge::Policy(policy.get(vm).clone()));
        let client = payload::<Settings>(vm, call[0])?.get(vm).client(optional_bytes(vm, call[1]), judge);
        let client = client.map_err(|error| failure(vm, SSL_ERROR, error))?;
        Ok(vm.new_data(ClassId::OBJECT, client).into())
    });
}

/// `(chain, key)`
fn identity(vm: &mut Vm, call: &Call) -> Result {
    let der = payload::<Key>(vm, call[1])?.get(vm).private_der(None);
    let der = PrivateKeyDer::Pkcs8(settle(vm, SSL_ERROR, der)?.into());
    let unfit = "a key for TLS must be RSA of 2048 to 8192 bits, P-256, P-384, P-521 or Ed25519";
    let key = aws_lc_rs::sign::any_supported_type(&der).map_err(|_| failure(vm, SSL_ERROR, unfit))?;
    let chain = byte_strings(vm, call[0]).into_iter().map(Into::into).collect();
    Ok(vm.new_data(ClassId::OBJECT, Identity(CertifiedKey::new(chain, key).into())).into())
}

/// `(cipher_suite_ids, group_ids, identities, application_protocols, prefers_own_order, logs_keys)`
fn settings(vm: &mut Vm, call: &Call) -> Result {
    fn chosen<T: Copy>(vm: &Vm, ids: Value, all: &[T], id_of: fn(&T) -> u16) -> Vec<T> {
        items(vm, ids)
            .into_iter()
            .flat_map(|id| all.iter().find(|it| i64::from(id_of(it)) == int(id)))
            .copied()
            .collect()
    }
    let provider = CryptoProvider {
        cipher_suites: chosen(vm, call[0], aws_lc_rs::ALL_CIPHER_SUITES, |it| it.suite().into()),
        kx_groups: chosen(vm, call[1], aws_lc_rs::ALL_KX_GROUPS, |it| it.name().into()),
        ..aws_lc_rs::default_provider()
    };
    let settings = Settings {
        provider: Arc::new(provider),
        identities: items(vm, call[2])
            .into_iter()
            .flat_map(Value::as_data::<Identity>)
            .map(|it| it.get(vm).clone())
            .collect(),
        protocols: byte_strings(vm, call[3]),
        prefers_own_order: call[4].is_truthy(),
        logs_keys: call[5].is_truthy(),
    };
    Ok(vm.new_data(ClassId::OBJECT, settings).into())
}

/// Picks the first identity whose key can sign in a way that the peer takes.
#[derive(Debug)]
struct Identities(Vec<Identity>, Option<Arc<Line>>);

impl Identities {
    fn first_for(identities: &[Identity], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        identities.iter().find(|it| it.0.key.choose_scheme(schemes).is_some()).map(|it| it.0.clone())
    }
}

impl ResolvesServerCert for Identities {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        Self::first_for(&self.0, hello.signature_schemes())
    }
}

impl ResolvesClientCert for Identities {
    /// The socket learns which authorities the server takes, and may answer with an identity for it.
    fn resolve(&self, authorities: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let offered = self.1.as_ref().and_then(|line| {
            line.ask(|vm, socket| {
                let names = list(vm, authorities.iter().map(|name| name.to_vec()));
                Ok(vm
                    .call(socket, sym!("offer_identity"), &[names])?
                    .as_data::<Identity>()
                    .map(|it| it.get(vm).clone()))
            })?
        });
        Self::first_for(&self.0, schemes).or_else(|| Self::first_for(offered.as_slice(), schemes))
    }

    fn has_certs(&self) -> bool {
        true
    }
}

impl Settings {
    pub fn client(&self, name: Option<&[u8]>, judge: Judge) -> std::result::Result<Client, Error> {
        // rustls sends no name for an address. What is no host's name is not sent either, and the judge has it anyway.
        let name = name
            .and_then(|name| ServerName::try_from(name).ok())
            .map_or(Ipv4Addr::UNSPECIFIED.into(), |it| it.to_owned());
        let line = if let Judge::Socket(line) = &judge { Some(line.clone()) } else { None };
        let mut config = ClientConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                judge,
                needs_certificate: true,
                authorities: Vec::new(),
            }))
            .with_client_cert_resolver(Arc::new(Identities(self.identities.clone(), line.clone())));
        config.alpn_protocols = self.protocols.clone();
        config.resumption = Resumption::disabled();
        line.filter(|_| self.logs_keys).into_iter().for_each(|line| config.key_log = line);
        Ok(Client { config: Arc::new(config), name })
    }

    /// With no verifier, the client is not asked for a certificate.
    pub fn server(&self, verifier: Option<Verifier>, line: &Arc<Line>) -> std::result::Result<ServerConfig, Error> {
        if self.identities.is_empty() {
            return Err(Error::General("the context has no certificate and key".into()));
        }
        let builder =
            ServerConfig::builder_with_provider(self.provider.clone()).with_safe_default_protocol_versions()?;
        let builder = match verifier {
            Some(verifier) => builder.with_client_cert_verifier(Arc::new(verifier)),
            None => builder.with_no_client_auth(),
        };
        let mut config = builder.with_cert_resolver(Arc::new(Identities(self.identities.clone(), None)));
        config.alpn_protocols = self.protocols.clone();
        config.ignore_client_order = self.prefers_own_order;
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        if self.logs_keys {
            config.key_log = line.clone();
        }
        Ok(config)
    }
}
