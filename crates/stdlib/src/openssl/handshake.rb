module OpenSSL
  module SSL
    # How an SSLSocket begins, and decides about its peer.
    module Handshake
      # A record that needs no keys: a fatal alert, of an internal error.
      INTERNAL_ERROR = "\x15\x03\x03\x00\x02\x02\x50".b.freeze
      private_constant :INTERNAL_ERROR

      def connect = shake_hands_as_client(:wait)
      def connect_nonblock(exception: true) = shake_hands_as_client(exception)
      def accept = shake_hands_as_server(:wait)
      def accept_nonblock(exception: true) = shake_hands_as_server(exception)

      # Where nothing hung on it, the peer's chain is validated only now.
      def verify_result = @verify_result || (peer_ders.empty? ? X509::V_OK : @verify_result = validate(peer_ders, nil))

      private

      # A context that `servername_cb` chooses may ask more of the client than the first one, and never less.
      def contexts = [@first_context, @context]
      def server_mode = contexts.map { Primitive.ivar(it, :verify_mode).to_i }.select { it.anybits?(VERIFY_PEER) }.inject(0, :|)
      def verifies? = !@is_client || @context.verify_mode != VERIFY_NONE

      # With no `hostname`, the certificate must be for the name or address that the socket was opened to.
      def expected_name
        name = @hostname || Primitive.ivar(@io, :dialled_host) || @io.remote_address.then { it.ip? ? it.ip_address[/[^%]*/] : "localhost" }
        Primitive.to_str(name)
      end

      def shake_hands_as_client(patience)
        @is_client = true
        @session ||= Primitive.tls_connect(@context.__send__(:settings), expected_name).tap { @context.renegotiation_cb&.call(self) }
        explaining("SSL_connect") { shake_hands(patience) }
      end

      def shake_hands_as_server(patience)
        @session ||= Primitive.tls_listen.tap { @context.renegotiation_cb&.call(self) }
        explaining("SSL_accept") do
          hello = try(patience) { Primitive.tls_hello(@session, it) } unless @has_answered
          answer(*hello) if Array === hello
          Symbol === hello ? hello : shake_hands(patience)
        end
      end

      def explaining(call)
        yield
      rescue SSLError => error
        raise unless error.instance_of?(SSLError)

        reason = verifies? && @verify_result&.nonzero? ? "certificate verify failed (#{Primitive.x509_explain(@verify_result)})" : error.message
        raise SSLError, "#{call} returned=1 errno=0 peeraddr=#{peer_address} state=error: #{reason}", cause: nil
      end

      def peer_address
        @io.remote_address.inspect_sockaddr
      rescue SystemCallError, IOError, NoMethodError
        "(null)"
      end

      def answer(hostname, protocols)
        @hostname = hostname
        chosen = @context.servername_cb&.call([self, hostname]) if hostname
        raise ArgumentError, "servername_cb must return an OpenSSL::SSL::SSLContext object or nil" unless chosen.nil? || SSLContext === chosen

        @context = chosen&.tap(&:setup) || @context
        protocol = @context.alpn_select_cb&.then { [Primitive.to_str(it.call(protocols))] } if protocols
        needs_certificate = server_mode.anybits?(VERIFY_FAIL_IF_NO_PEER_CERT) if server_mode > 0
        authorities = [*@context.client_ca].map { it.subject.to_der }
        Primitive.tls_answer(@session, @io.fileno, @context.__send__(:settings, @first_context, protocol || []), needs_certificate, authorities)
        @has_answered = true
      ensure
        give_up unless @has_answered
      end

      # A callback has raised, and the client would go on waiting.
      def give_up
        @io.write_nonblock(INTERNAL_ERROR, exception: false)
      rescue IOError, SystemCallError
        nil
      end

      def shake_hands(patience)
        outcome = try(patience) { Primitive.tls_handshake(@session, it, self) }
        Primitive.tls_logged_keys(@session).each { @context.keylog_cb.call([self, it]) }
        Symbol === outcome ? outcome : tap { @is_open = true }
      end

      # The handshake calls these two. It goes on with the descriptor that it had, which must still be this socket's.

      # Gives 0, or the fault for which the peer is refused.
      def judge_peer(ders)
        callback = @context.verify_callback || (@first_context.verify_callback unless @is_client)
        @verify_result = validate(ders, callback) if verifies? || callback
        @io.fileno && verifies? ? @verify_result : 0
      end

      def offer_identity(authorities)
        @client_ca = authorities
        certificate, key = @context.client_cert_cb&.call(self) unless cert
        @io.fileno && certificate && @context.__send__(:identity, certificate, key, nil)
      end

      def validate(ders, callback)
        store = @context.__send__(:store, @is_client)
        rules = { role: @is_client ? X509::PURPOSE_SSL_SERVER : X509::PURPOSE_SSL_CLIENT,
                  depth: contexts.filter_map(&:verify_depth).map { Primitive.to_c_int(it) }.reject(&:negative?).min,
                  security_bits: contexts.map { it.__send__(:security_bits) }.max,
                  host: (expected_name if @is_client && @context.verify_hostname && (verifies? || @hostname)) }
        X509::StoreContext.new(store).tap { it.__send__(:validate, callback || store.verify_callback, given: ders, **rules) }.error
      rescue X509::StoreError
        X509::V_ERR_UNSPECIFIED
      end
    end
    private_constant :Handshake
  end
end
