module OpenSSL
  module SSL
    # What a TLS socket or server leaves to the plain one beneath it.
    module SocketForwarder
      %i[fileno addr peeraddr local_address remote_address setsockopt getsockopt fcntl closed? close_on_exec? close_on_exec=
         do_not_reverse_lookup= timeout timeout= wait wait_readable wait_writable].each do |name|
        define_method(name) { |*arguments| to_io.public_send(name, *arguments) }
      end
    end

    # A `patience` argument is :wait, or else whether to raise in place of waiting.
    class SSLSocket
      include Buffering
      include SocketForwarder

      Primitive.bind_to_heap(self, { session: nil, input: "".b, input_start: 0 })

      def self.open(host, port, local_host = nil, local_port = nil, context: nil)
        new(TCPSocket.new(host, port, local_host, local_port), context).tap { it.sync_close = true }
      end

      attr_reader :io, :context
      attr_accessor :hostname, :sync_close
      alias to_io io

      def initialize(io, context = nil, sync_close: false)
        raise TypeError, "wrong argument type #{Primitive.describe(io)} (expected File)" unless IO === io

        @io = io
        @context = context || SSLContext.new
        @context.setup
        @sync_close = sync_close
        @sync = true
        @input = "".b
        @input_start = 0
      end

      def connect = shake_hands_as_client(:wait)
      def connect_nonblock(exception: true) = shake_hands_as_client(exception)
      def accept = shake_hands_as_server(:wait)
      def accept_nonblock(exception: true) = shake_hands_as_server(exception)

      # As in OpenSSL, a record that did not fit is counted when the caller comes back with the same text.
      def write_nonblock(text, exception: true)
        text = Primitive.to_s(text)
        check_writable
        outcome = send_records(exception)
        return outcome if Symbol === outcome

        unless @uncounted && text.byteslice(0, @uncounted.bytesize).b == @uncounted
          @uncounted = text.byteslice(0, Primitive.tls_queue(@session, text, 0)).b
          outcome = send_records(exception)
          return outcome if Symbol === outcome
        end
        @uncounted.bytesize.tap { @uncounted = nil }
      end

      def wait_readable(timeout = nil) = pending > 0 ? @io : @io.wait_readable(timeout)

      def close_write
        Primitive.tls_close(@session, @io.fileno) if @is_open && !@io.closed?
        @is_write_closed = true
        nil
      end

      def close
        close_write
        @io.close if @sync_close
      end
      alias sysclose close

      def cert = @context.cert
      def peer_cert_chain = (peer_ders.map { X509::Certificate.new(it) } unless peer_ders.empty?)
      def peer_cert = peer_ders[0]&.then { X509::Certificate.new(it) }
      def cipher = facts[0]&.then { Primitive.tls_cipher(it) }
      def ssl_version = cipher&.[](1)
      def alpn_protocol = facts[1]
      def session_reused? = false
      def verify_result = peer_ders.empty? ? X509::V_OK : chain_fault&.first || X509::V_OK

      def post_connection_check(hostname)
        raise SSLError, "Peer verification enabled, but no certificate received." if peer_ders.empty?

        Primitive.x509_names?(peer_ders, Primitive.to_str(hostname)) or
          raise SSLError, %(hostname "#{hostname}" does not match the server certificate)
      end

      private

      def facts = (@session && Primitive.tls_facts(@session)) || [nil, nil, []]
      def peer_ders = facts[2]
      def chain_fault = Primitive.x509_verify(@context.__send__(:trust), peer_ders, @is_client)
      def verifies? = @is_client ? @context.verify_mode != VERIFY_NONE : Primitive.ivar(@context, :verify_mode)&.anybits?(VERIFY_PEER)

      # With a callback, the verdict is left until the handshake is over, where Ruby can run.
      def settings = Primitive.tls_prepare(@context, verifies? && !@context.verify_callback)

      # With no `hostname`, the certificate must be for the name or address that the socket was opened to.
      def expected_name
        @hostname || Primitive.ivar(@io, :dialled_host) || @io.remote_address.then { it.ip? ? it.ip_address[/[^%]*/] : "localhost" }
      end

      # Repeats the block until it need not wait. Without patience, the result may be a Symbol.
      def try(patience)
        while Symbol === (outcome = yield @io.fileno)
          is_read = outcome == :wait_readable
          next Primitive.io_await(@io, is_read ? IO::READABLE : IO::WRITABLE) if patience == :wait
          break unless patience

          is_read ? raise(SSLErrorWaitReadable, "read would block") : raise(SSLErrorWaitWritable, "write would block")
        end
        outcome
      end

      def shake_hands_as_client(patience)
        @is_client = true
        @session ||= Primitive.tls_connect(Primitive.tls_client(settings, Primitive.to_str(expected_name), @context.verify_hostname))
        shake_hands(patience)
      end

      def shake_hands_as_server(patience)
        @session ||= Primitive.tls_listen
        unless @has_answered
          hello = try(patience) { Primitive.tls_hello(@session, it) }
          return hello if Symbol === hello

          answer(*hello)
        end
        shake_hands(patience)
      end

      def answer(hostname, protocols)
        @hostname = hostname
        chosen = @context.servername_cb&.call([self, hostname]) if hostname
        raise ArgumentError, "servername_cb must return an OpenSSL::SSL::SSLContext object or nil" unless chosen.nil? || SSLContext === chosen

        @context = chosen || @context
        protocol = @context.alpn_select_cb&.call(protocols) if protocols
        needs_certificate = @context.verify_mode.anybits?(VERIFY_FAIL_IF_NO_PEER_CERT) if verifies?
        Primitive.tls_answer(@session, @io.fileno, settings, needs_certificate, protocol && Primitive.to_str(protocol))
        @has_answered = true
      end

      def shake_hands(patience)
        outcome = try(patience) { Primitive.tls_handshake(@session, it) }
        return outcome if Symbol === outcome

        judge_peer if !@is_open && verifies? && !peer_ders.empty?
        @is_open = true
        self
      end

      def judge_peer
        is_too_deep = @context.verify_depth && peer_cert_chain.drop(1).count { it.subject != it.issuer } > @context.verify_depth
        refuse("certificate verify failed (certificate chain too long)") if is_too_deep
        return unless @context.verify_callback

        is_misnamed = @is_client && @context.verify_hostname && !Primitive.x509_names?(peer_ders, expected_name)
        code, message = chain_fault || (is_misnamed && [X509::V_ERR_HOSTNAME_MISMATCH, "certificate verify failed (hostname mismatch)"])
        evidence = X509::StoreContext.new(peer_cert_chain, code || X509::V_OK, message ? message[/\((.*)\)/, 1] : "ok")
        return if @context.verify_callback.call(!code, evidence) == true

        refuse(message || "certificate verify failed (application verification failure)")
      end

      # The peer thinks that the handshake has worked, and would go on waiting.
      def refuse(message)
        Primitive.tls_close(@session, @io.fileno)
        raise SSLError, message
      end

      def check_open = @is_open || raise(SSLError, "SSL session is not started yet")
      def check_writable = check_open && @is_write_closed && raise(IOError, "not opened for writing")
      def send_records(patience) = try(patience) { Primitive.tls_flush(@session, it) }

      # False at the end of the stream.
      def read_more(patience)
        check_open
        Primitive.interrupt_point if patience == :wait
        text = try(patience) { Primitive.tls_read(@session, it) }
        return text if Symbol === text
        # With no word from the peer, whoever closed the socket may have cut the data short.
        raise SSLError, "SSL_read: unexpected eof while reading" if text == false && @context.options.to_i.nobits?(OP_IGNORE_UNEXPECTED_EOF)

        keep_input(text) if text
        !!text
      end

      def write_all(text)
        check_writable
        written = @uncounted && text.b.start_with?(@uncounted) ? @uncounted.bytesize : 0
        @uncounted = nil
        written += Primitive.tls_queue(@session, text, written) while send_records(:wait) && written < text.bytesize
        written
      end
    end

    class SSLServer
      include SocketForwarder

      Primitive.bind_to_heap(self, {})

      attr_accessor :start_immediately

      def initialize(server, context)
        @server = server
        @context = context
        @start_immediately = true
      end

      def to_io = @server
      def listen(backlog = Socket::SOMAXCONN) = @server.listen(backlog)
      def shutdown(how = Socket::SHUT_RDWR) = @server.shutdown(how)
      def close = @server.close

      def accept
        plain, = @server.accept
        socket = SSLSocket.new(plain, @context, sync_close: true)
        accepted = @start_immediately ? socket.accept : socket
      ensure
        plain&.close unless accepted
      end
    end
  end
end
