module OpenSSL
  module X509
    V_OK = 0
    {
      1 => %w[UNSPECIFIED UNABLE_TO_GET_ISSUER_CERT UNABLE_TO_GET_CRL UNABLE_TO_DECRYPT_CERT_SIGNATURE UNABLE_TO_DECRYPT_CRL_SIGNATURE
              UNABLE_TO_DECODE_ISSUER_PUBLIC_KEY CERT_SIGNATURE_FAILURE CRL_SIGNATURE_FAILURE CERT_NOT_YET_VALID CERT_HAS_EXPIRED
              CRL_NOT_YET_VALID CRL_HAS_EXPIRED ERROR_IN_CERT_NOT_BEFORE_FIELD ERROR_IN_CERT_NOT_AFTER_FIELD
              ERROR_IN_CRL_LAST_UPDATE_FIELD ERROR_IN_CRL_NEXT_UPDATE_FIELD OUT_OF_MEM DEPTH_ZERO_SELF_SIGNED_CERT
              SELF_SIGNED_CERT_IN_CHAIN UNABLE_TO_GET_ISSUER_CERT_LOCALLY UNABLE_TO_VERIFY_LEAF_SIGNATURE CERT_CHAIN_TOO_LONG
              CERT_REVOKED NO_ISSUER_PUBLIC_KEY PATH_LENGTH_EXCEEDED INVALID_PURPOSE CERT_UNTRUSTED CERT_REJECTED
              SUBJECT_ISSUER_MISMATCH AKID_SKID_MISMATCH AKID_ISSUER_SERIAL_MISMATCH KEYUSAGE_NO_CERTSIGN UNABLE_TO_GET_CRL_ISSUER
              UNHANDLED_CRITICAL_EXTENSION KEYUSAGE_NO_CRL_SIGN UNHANDLED_CRITICAL_CRL_EXTENSION INVALID_NON_CA
              PROXY_PATH_LENGTH_EXCEEDED KEYUSAGE_NO_DIGITAL_SIGNATURE PROXY_CERTIFICATES_NOT_ALLOWED INVALID_EXTENSION
              INVALID_POLICY_EXTENSION NO_EXPLICIT_POLICY DIFFERENT_CRL_SCOPE UNSUPPORTED_EXTENSION_FEATURE UNNESTED_RESOURCE
              PERMITTED_VIOLATION EXCLUDED_VIOLATION SUBTREE_MINMAX APPLICATION_VERIFICATION UNSUPPORTED_CONSTRAINT_TYPE
              UNSUPPORTED_CONSTRAINT_SYNTAX UNSUPPORTED_NAME_SYNTAX CRL_PATH_VALIDATION_ERROR],
      62 => %w[HOSTNAME_MISMATCH EMAIL_MISMATCH IP_ADDRESS_MISMATCH DANE_NO_MATCH EE_KEY_TOO_SMALL CA_KEY_TOO_SMALL CA_MD_TOO_WEAK],
      79 => %w[INVALID_CA]
    }.each { |first, names| names.each.with_index(first) { |name, code| const_set("V_ERR_#{name}", code) } }

    FLAGS = { USE_CHECK_TIME: 0x2, CRL_CHECK: 0x4, CRL_CHECK_ALL: 0x8, IGNORE_CRITICAL: 0x10, POLICY_CHECK: 0x80, EXPLICIT_POLICY: 0x100,
              INHIBIT_ANY: 0x200, INHIBIT_MAP: 0x400, CHECK_SS_SIGNATURE: 0x4000, TRUSTED_FIRST: 0x8000, PARTIAL_CHAIN: 0x80000,
              NO_ALT_CHAINS: 0x100000, NO_CHECK_TIME: 0x200000 }.freeze
    REFUSED_FLAGS = { X509_STRICT: 0x20, ALLOW_PROXY_CERTS: 0x40, NOTIFY_POLICY: 0x800, EXTENDED_CRL_SUPPORT: 0x1000, USE_DELTAS: 0x2000,
                      SUITEB_128_LOS_ONLY: 0x10000, SUITEB_192_LOS: 0x20000, SUITEB_128_LOS: 0x30000 }.freeze
    FLAGS.merge(REFUSED_FLAGS).each { |name, bit| const_set("V_FLAG_#{name}", bit) }
    %w[SSL_CLIENT SSL_SERVER NS_SSL_SERVER SMIME_SIGN SMIME_ENCRYPT CRL_SIGN ANY OCSP_HELPER TIMESTAMP_SIGN]
      .each.with_index(1) { |name, number| const_set("PURPOSE_#{name}", number) }
    %w[COMPAT SSL_CLIENT SSL_SERVER EMAIL OBJECT_SIGN OCSP_SIGN OCSP_REQUEST TSA].each.with_index(1) { |name, number| const_set("TRUST_#{name}", number) }

    DEFAULT_CERT_FILE_ENV = "SSL_CERT_FILE".freeze
    DEFAULT_CERT_DIR_ENV = "SSL_CERT_DIR".freeze
    DEFAULT_CERT_FILE = "/etc/ssl/cert.pem".freeze
    DEFAULT_CERT_DIR = "/etc/ssl/certs".freeze

    # What a store and each of its validations can be told.
    module Rules
      def flags=(flags)
        refused, = REFUSED_FLAGS.find { |_, bit| flags.anybits?(bit) }
        raise StoreError, "V_FLAG_#{refused} is not supported" if refused

        @flags = @flags.to_i | Primitive.to_c_int(flags)
      end

      def purpose=(purpose)
        @purpose = Primitive.to_c_int(purpose).nonzero?
      end

      def trust=(use)
        @trusted_use = Primitive.to_c_int(use).nonzero?
      end

      def time=(time)
        @time = Time === time ? time.to_i : Integer(time)
      end
    end
    private_constant :FLAGS, :REFUSED_FLAGS, :Rules

    # The certificates to trust, and the lists of those that have been revoked.
    class Store
      include Rules
      undef_method :initialize_copy

      SETTINGS = %i[certificates revocations has_system_roots flags purpose trusted_use time verify_callback].freeze
      private_constant :SETTINGS

      attr_reader :error, :error_string, :chain
      attr_accessor :verify_callback

      def initialize = @certificates = @revocations = []
      def add_cert(certificate) = add([Primitive.openssl_check(certificate, Certificate).to_der], [])
      def add_crl(list) = add([], [Primitive.openssl_check(list, CRL).to_der])

      def add_file(path)
        blocks = Primitive.pem_blocks(File.binread(path))
        certificates, lists = [/CERTIFICATE\z/, /\AX509 CRL\z/].map { |wanted| blocks.filter_map { |label, _, der| der if wanted.match?(label) } }
        flaw = certificates.lazy.filter_map { Primitive.x509_flaw("CERTIFICATE", it) }.first if certificates.size == 1
        raise StoreError, "cannot load #{path}: #{flaw || "no certificate or crl found"}" if flaw || (certificates + lists).empty?

        add(certificates, lists)
      rescue SystemCallError => error
        raise StoreError, "cannot load #{path}: #{error.message}"
      end

      # Reads the files that `openssl rehash` has named, as OpenSSL does.
      def add_path(folders)
        File.path(folders).split(":").each do |folder|
          Dir.glob("*", base: folder).grep(/\A\h{8}\.r?\d+\z/).map { File.join(folder, it) }.each { add_file(it) if File.file?(it) }
        end
        self
      end

      def set_default_paths
        @has_system_roots = true
        @trust = nil
      end

      def verify(certificate, chain = nil, &callback)
        context = StoreContext.new(self, certificate, chain)
        is_valid = context.__send__(:validate, callback || @verify_callback)
        @error, @error_string, @chain = context.error, context.error_string, context.chain
        is_valid
      end

      private

      def copy = Store.allocate.tap { |made| SETTINGS.each { Primitive.set_ivar(made, it, Primitive.ivar(self, it)) } }

      def add(certificates, revocations)
        @certificates += certificates
        @revocations += revocations
        @trust = nil
        self
      end

      def trust
        return Primitive.x509_system_trust if @has_system_roots && @certificates.empty? && @revocations.empty?
        return @trust if @trust

        roots = [*@certificates, *(Primitive.x509_roots if @has_system_roots)]
        Primitive.x509_trust(roots, @revocations).tap { @trust = it unless frozen? }
      end

      # The first four are the rules of one validation, which go before the store's.
      def policy(flags: nil, purpose: nil, trusted_use: nil, time: nil, role: nil, depth: nil, security_bits: 0, host: nil, is_strict: false)
        Primitive.x509_policy(trust, @flags.to_i | flags.to_i, purpose || @purpose || role, trusted_use || @trusted_use, time || @time, depth,
                              security_bits, host, is_strict)
      end
    end

    # One validation, as a `verify_callback` is shown it.
    class StoreContext
      include Rules
      undef_method :initialize_copy

      attr_reader :error_depth
      attr_accessor :error

      def initialize(store, certificate = nil, chain = nil)
        @store = Primitive.openssl_check(store, Store)
        @given = [certificate, *(chain && Primitive.openssl_check(chain, Array))].compact.map { Primitive.openssl_check(it, Certificate).to_der }
        @error = @error_depth = 0
      end

      def verify = validate(@store.verify_callback)
      def chain = @chain&.map { Certificate.new(it) }
      def current_cert = @chain&.[](@error_depth)&.then { Certificate.new(it) }
      def current_crl = @revocations&.then { CRL.new(it) }
      def error_string = Primitive.x509_explain(@error)

      private

      # Goes through the steps until the callback, or else the step itself, says no.
      def validate(callback, given: @given, **rules)
        policy = @store.__send__(:policy, flags: @flags, purpose: @purpose, trusted_use: @trusted_use, time: @time, **rules)
        @chain, steps = Primitive.x509_validate(policy, given)
        steps.all? do |fault, depth, revocations, is_final|
          @error, @error_depth, @revocations = fault, depth, revocations
          is_accepted = !is_final && (callback ? consult(callback, fault == V_OK) : fault == V_OK)
          @error = is_accepted ? V_OK : @error.nonzero? || V_ERR_CERT_REJECTED
          is_accepted
        end
      end

      def consult(callback, has_passed)
        true.equal?(callback.call(has_passed, self))
      rescue StandardError
        warn "exception in verify_callback is ignored", uplevel: 0
        false
      end
    end
  end
end

class << Primitive
  def x509_roots = @x509_roots ||= x509_system_roots
  def x509_system_trust = @x509_system_trust ||= x509_trust(x509_roots, [])
end
