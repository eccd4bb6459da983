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
      include Handshake
      include SocketForwarder

      Primitive.bind_to_heap(self, { session: nil, input: "".b, input_start: 0 })

      def self.open(host, port, local_host = nil, local_port = nil, context: nil)
        new(TCPSocket.new(host, port, local_host, local_port), context).tap { it.sync_close = true }
      end

      undef_method :initialize_copy

      attr_reader :io, :context
      attr_accessor :hostname, :sync_close
      alias to_io io

      def initialize(io, context = nil, sync_close: false)
        raise TypeError, "wrong argument type #{Primitive.describe(io)} (expected File)" unless IO === io

        @io = io
        @context = @first_context = context || SSLContext.new
        @context.setup
        @sync_close = sync_close
        @sync = true
        @input = "".b
        @input_start = 0
      end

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

      def close_read = nil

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

      def cert = @context.cert || Primitive.ivar(@context, :added).dig(0, 0)
      def peer_cert_chain = (peer_ders.drop(@is_client ? 0 : 1).map { X509::Certificate.new(it) } unless peer_ders.empty?)
      def peer_cert = peer_ders[0]&.then { X509::Certificate.new(it) }
      def client_ca = @client_ca&.map { X509::Name.new(it) }
      def cipher = facts[0]&.then { Suites.describe(it) }
      def ssl_version = cipher&.[](1)
      def alpn_protocol = facts[1]
      def group = Suites::GROUPS.dig(facts[3], 1)&.dup
      def session = nil
      def session_reused? = false

      def export_keying_material(label, length, context = nil)
        check_open && Primitive.tls_export(@session, Primitive.to_str(label), Primitive.to_c_int(length), context && Primitive.to_str(context))
      end

      def post_connection_check(hostname)
        raise SSLError, "Peer verification enabled, but no certificate received." if peer_ders.empty?

        SSL.verify_certificate_identity(peer_cert, hostname) or raise SSLError, %(hostname "#{hostname}" does not match the server certificate)
      end

      private

      def facts = (@session && Primitive.tls_facts(@session)) || [nil, nil, []]
      def peer_ders = facts[2]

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
